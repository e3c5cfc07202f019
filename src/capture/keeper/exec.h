/*
 * An exec gives a process a new address space, and may give its thread the leader's id. The space
 * is set up at the first stop where a remote call is possible, as is one that we have attached to.
 */
#ifndef STRATA_KEEPER_EXEC_H
#define STRATA_KEEPER_EXEC_H

#include "capture/ptrace/task.h"

/* The task that ran exec, or NULL. Its event stop comes under the process's id. */
struct task *exec_find_task(pid_t pid);

/*
 * The task whose death is reported under `tid`. A thread that is killed late in its exec has taken
 * the leader's id, but never gets to the event stop, so it supersedes the leader here.
 */
struct task *exec_find_dead_task(pid_t tid);

/* First at that stop. */
void exec_stopped(struct task *task, pid_t pid);

/* Readies the task's space, after an exec or an attach. */
void exec_ready_space(struct task *task);

#endif
