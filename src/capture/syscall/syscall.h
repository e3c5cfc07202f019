/* The entry and exit stops of system calls. */
#ifndef STRATA_SYSCALL_SYSCALL_H
#define STRATA_SYSCALL_SYSCALL_H

#include "capture/ptrace/task.h"

/* At a syscall stop or a seccomp stop. */
void syscall_stopped(struct task *task);

/* Opens a call that was put off, unless remote calls have wound the task back to make it anew. */
void syscall_take_up(struct task *task);

/* Notes that the task entered the call in task->syscall, and returns it if it is to be shown. */
struct call *syscall_open(struct task *task);

/* Does what the exit stop of the task's open call does. */
void syscall_exited(struct task *task, int64_t result);

/* Ends the call in the trace. syscall_exited does that itself, unless the call is to go on. */
void syscall_finish(struct task *task, int64_t result);

/* Ends the task's open calls, at every layer, without results. */
void syscall_abandon_all(struct task *task, enum call_end end);

#endif
