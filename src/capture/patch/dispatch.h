/*
 * Syscall user dispatch: the agent's system calls run free, and any other raises SIGSYS, ahead of
 * all seccomp filters. Unlike a filter it can be taken off again, so it serves where ours can't.
 * A call that raised SIGSYS is made again with dispatch off, and has the usual stops.
 */
#ifndef STRATA_PATCH_DISPATCH_H
#define STRATA_PATCH_DISPATCH_H

#include <signal.h>

#include "capture/ptrace/task.h"

/* Whether the kernel has it. */
bool dispatch_is_supported(void);

/* Whether the program has set it for itself. */
bool dispatch_is_taken(const struct task *task);

/* For a stopped task. */
void dispatch_set(struct task *task, bool is_on);

/* First at a stop. A remote call can't switch a selector off for itself. */
void dispatch_task_stopped(struct task *task);

/* Takes it off for good. A task that can't make a remote call now keeps its selector, cleared. */
void dispatch_release(struct task *task);

bool dispatch_claim_signal(struct task *task, const siginfo_t *info);

#endif
