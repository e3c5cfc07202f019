/* Decides which sites are hot, and whether a space can take the agent at all. */
#ifndef STRATA_PATCH_PROMOTE_H
#define STRATA_PATCH_PROMOTE_H

#include "capture/probe/hit.h"
#include "capture/probe/trap.h"

/* `refusal`, unless NULL, is why nothing is to be promoted in this trace. */
void promote_start(const char *refusal);

/* These count a stop, and promote its site if it is due. */
void promote_syscall_entered(struct task *task);
void promote_syscall_exited(struct task *task);
void promote_trap(struct task *task, const struct hit *hit, enum trap_cause cause);

/* Retires the agent if code that was just mapped can't live with it. */
void promote_check_new_code(struct task *task);

/* A thread that is taken out of the agent would leave the agent's calls on its shadow stack. */
extern const char promote_shadow_refusal[];

#endif
