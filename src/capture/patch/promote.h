/*
 * Decides when a space gets the agent, and which sites are hot. A new image gets it at once. A
 * process that was attached to, or that the agent had to leave, gets it when it has stopped often.
 */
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

/* Installs the agent before the image's first instruction, if it can be. */
void promote_new_image(struct task *task);

/* Patches code that was just mapped, or takes the agent out if the two can't live together. */
void promote_new_code(struct task *task);

/* A thread that is taken out of the agent would leave the agent's calls on its shadow stack. */
extern const char promote_shadow_refusal[];

#endif
