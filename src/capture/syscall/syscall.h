/*
 * A system call as the trace shows it. task->syscall describes the call from its entry, whether
 * that was a stop or a record of the agent. capture/keeper/calls.h handles the stops themselves.
 */
#ifndef STRATA_SYSCALL_SYSCALL_H
#define STRATA_SYSCALL_SYSCALL_H

#include <sys/ptrace.h>

#include "capture/ptrace/task.h"

/* What a function returns that may find the task's call to have ended, for the keeper to act on. */
struct syscall_end {
	bool has_returned;
	int64_t result;
};

/* Fills in task->syscall at an entry stop. */
void syscall_read(struct task *task, const struct __ptrace_syscall_info *info);

/* Notes that the task entered the call in task->syscall, and returns it if it is to be shown. */
struct call *syscall_open(struct task *task);

/* Ends the call in the trace. Returns its result after fault injection. */
int64_t syscall_close(struct task *task, int64_t result);

/* Ends it without a result. */
void syscall_abandon(struct task *task, enum call_end end);

/* Whether it is within a system call whose exit must be seen, or about to repeat one. */
bool task_is_in_call(const struct task *task);

/* Whether, without syscall user dispatch, it has to stop at every system call. */
bool task_needs_stops(const struct task *task);

#endif
