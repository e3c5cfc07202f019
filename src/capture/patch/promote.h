/*
 * Decides which sites get a jump. A probe gets one at its first call, along with its return site,
 * and so does a system call of libc's. Any other system call has to be hot.
 */
#ifndef STRATA_PATCH_PROMOTE_H
#define STRATA_PATCH_PROMOTE_H

#include "capture/probe/hit.h"
#include "capture/probe/trap.h"

/* These count a stop, and promote its site if it is due. */
void promote_syscall_entered(struct task *task);
void promote_syscall_exited(struct task *task);
void promote_trap(struct task *task, const struct hit *hit, enum trap_cause cause);

#endif
