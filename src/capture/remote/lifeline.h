/*
 * The lifeline is a word in a page that the keeper shares with its tracees. It is 1 while the
 * keeper lives, and the kernel clears it as the keeper dies, before any tracee is detached. It is
 * the selector of syscall user dispatch, and the agent reads it before it does anything else. So a
 * process that has it can do without its tracer: see capture/patch/orphan.h.
 *
 * The page is a System V segment, which takes one remote call and no descriptor. It holds nothing
 * secret, and tracees can't write it.
 */
#ifndef STRATA_REMOTE_LIFELINE_H
#define STRATA_REMOTE_LIFELINE_H

#include "capture/ptrace/task.h"

/* Maps it at `address` in the stopped task's space. False if that can't be done. */
bool lifeline_attach(struct task *task, uint64_t address);

#endif
