/*
 * Syscall user dispatch: the agent's system calls run free, and any other raises SIGSYS, ahead of
 * all seccomp filters. Unlike a filter it can be taken off again, so it serves where ours can't.
 * A call that raised SIGSYS is made again with dispatch off, and has the usual stops.
 */
#ifndef STRATA_PATCH_DISPATCH_H
#define STRATA_PATCH_DISPATCH_H

#include <signal.h>

#include "capture/ptrace/task.h"

/* Whether the kernel lets a tracer set it. */
bool dispatch_is_supported(void);

/* Whether the program has set it for itself. */
bool dispatch_is_taken(const struct task *task);

/* For a stopped task. */
void dispatch_set(struct task *task, bool is_on);

bool dispatch_claim_signal(struct task *task, const siginfo_t *info);

#endif
