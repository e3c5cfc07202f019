/* Births, execs and deaths. */
#ifndef STRATA_KEEPER_FAMILY_H
#define STRATA_KEEPER_FAMILY_H

#include "capture/ptrace/task.h"
#include "capture/ptrace/wait.h"

/* Around clone and clone3: a child that asks not to be traced must be, if it has code of ours. */
void family_clone_entered(struct task *task);
void family_clone_exited(struct task *task);

/* At the parent's stop for a fork, vfork or clone. */
void family_birth(struct task *parent);

/* Keeps the status of a child whose birth has not been reported yet. */
void family_hold(const struct waited *waited);

/* At any task's first stop. */
void family_first_stop(struct task *task);

/* At the exec stop, which comes under the process's id. Returns the task, or NULL. */
struct task *family_exec(pid_t pid);

/* Readies the task's space, after an exec or an attach. */
void family_space_ready(struct task *task);

/* At the stop that a task makes as it exits. */
void family_exiting(struct task *task);

/* Forgets the tasks that have vanished. Returns how long the tracer may sleep before the next call.
 */
uint64_t family_sweep(void);

/* Frees the task. */
void family_death(struct task *task, int wait_status);

#endif
