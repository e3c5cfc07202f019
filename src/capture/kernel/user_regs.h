/* The program's registers as perf records them. Each machine has its own user_regs.c. */
#ifndef STRATA_KERNEL_USER_REGS_H
#define STRATA_KERNEL_USER_REGS_H

#include "capture/symbols/unwind.h"

/* What to ask for in sample_regs_user: all that unwinding needs, or what tells of the agent. */
extern const uint64_t user_regs_for_stacks, user_regs_for_agent;

/* Reads the first kind into `start`. False if the thread has none that strata knows. */
bool user_regs_read(struct cursor *in, bool is_in_kernel, struct unwind_start *start);

/* By the second kind: whether the agent entered the kernel, and not for a call of the program's. */
bool user_regs_are_agents(struct cursor in);

#endif
