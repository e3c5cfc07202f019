/* Promotes a site: builds its trampoline, and has the site jump there. Each machine has its own. */
#ifndef STRATA_PATCH_PATCH_H
#define STRATA_PATCH_PATCH_H

#include "capture/probe/site.h"

/* The agent must be installed. Returns why the site stays a stop, or NULL. */
const char *patch_site(struct task *task, struct site *site);

/* False if `to` is out of reach. */
bool patch_encode_jump(uint64_t from, uint64_t to, uint8_t jump[JUMP_SIZE]);

/* Adds the code that enters the agent for that hook, which has this size. */
void patch_add_hook(struct stub *stub, const struct site *site, uint32_t index);
extern const size_t hook_code_size;

#endif
