/*
 * The end of a stop for a task that stays traced: the choice of the ptrace request, and the last
 * work of each folder before it is made.
 */
#ifndef STRATA_KEEPER_RESUME_H
#define STRATA_KEEPER_RESUME_H

#include "capture/ptrace/task.h"

/* PTRACE_LISTEN, PTRACE_SYSCALL or PTRACE_CONT. It changes nothing. */
int resume_request(const struct task *task);

/* Lets the task run to its next stop, which is a system call's only if that is needed. */
void task_resume(struct task *task);

#endif
