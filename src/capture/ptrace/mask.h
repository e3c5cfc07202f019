/*
 * The one owner of a task's signal mask in the kernel.
 *
 * To *park* the mask is to block more signals for a while, and to keep the program's own mask
 * aside. A remote call does that while it runs. A task that has to enter a system call before any
 * handler runs is resumed with its mask parked. The keeper unparks it first at every stop, so all
 * other code sees the program's mask.
 */
#ifndef STRATA_PTRACE_MASK_H
#define STRATA_PTRACE_MASK_H

#include "capture/ptrace/task.h"

/* Brings `mask.blocked` up to date. */
void mask_follow(struct task *task);

/* Blocks a signal again that the kernel has unblocked in order to force it on the task. */
void mask_block_again(struct task *task, int signal);

/* Blocks `signals` too, until mask_unpark. To park a parked mask adds to what is blocked. */
void mask_park(struct task *task, uint64_t signals);
void mask_unpark(struct task *task);

#endif
