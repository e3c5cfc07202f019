/*
 * A trampoline stands in for the run of instructions that a jump displaces. For each it has the
 * hook of its site if it needs one, and then the instruction itself. Each of those instructions
 * becomes a site whose stub lies in the trampoline, so a thread that traps there is sent on into
 * it.
 */
#ifndef STRATA_PATCH_TRAMPOLINE_H
#define STRATA_PATCH_TRAMPOLINE_H

#include "capture/arch/lead_in.h"
#include "capture/probe/site.h"
#include "ring.h"

struct displaced {
	struct insn insn;
	struct site *site;
	struct hook hook; /* Its address is 0 if it needs none. */
	uint32_t hook_index;
	uint64_t stub;
};

/* Returns why the instruction at `address` can't be displaced, or NULL. */
const char *displaced_prepare(struct task *task, struct displaced *displaced, uint64_t address);

/* Returns its address, or 0. */
uint64_t trampoline_build(struct task *task, struct displaced *run, size_t count);

/* Writes the jump over the run of instructions. */
bool trampoline_connect(struct task *task, const struct displaced *run, size_t count,
			const uint8_t jump[JUMP_SIZE]);

/*
 * Puts a jump in place of the host of a system call's lead-in, whose addresses are the file's. The
 * trampoline has a copy of the whole run. The rest of the original stays as it is, so a thread that
 * branches into it makes the call outside the agent. False if the code there has been changed.
 */
bool trampoline_patch_lead_in(struct task *task, const struct module *module,
			      const struct lead_in *lead_in);

#endif
