/*
 * Takes a stopped thread out of the agent, back to its trampoline or on to it, as far as its thread
 * state says that it has come. So no signal handler, unwinder or cancellation ever sees the agent.
 */
#ifndef STRATA_PATCH_ABORT_H
#define STRATA_PATCH_ABORT_H

#include <signal.h>

#include "capture/probe/trap.h"
#include "capture/ptrace/task.h"
#include "capture/syscall/syscall.h"

/* At every stop, after the task's ring has been drained. Tells if the agent's system call has
 * returned without an exit stop, so that this stop has to serve as one. */
struct syscall_end agent_abort(struct task *task);

/* Returns true for a signal that the agent raised, or that has to wait for a call to be made. */
bool abort_claim_signal(struct task *task, siginfo_t *info, struct trap *trap);

/* Last at every stop. A task that has yet to make a call gets no signal until its next stop. */
void abort_task_resumes(struct task *task);

#endif
