/*
 * Where a machine's jump can't always lead straight to its trampoline, it leads to a *jump island*,
 * which jumps on. This keeps a space's islands. x86/offset.h places them; aarch64 has none.
 */
#ifndef STRATA_PATCH_ISLAND_H
#define STRATA_PATCH_ISLAND_H

#include "capture/patch/agent.h"

struct island_area *island_area_at(const struct agent *agent, uint64_t address);

/* The site whose jump island is at `ip`, or 0. */
uint64_t island_site_at(const struct task *task, uint64_t ip);

#endif
