/* Makes a stopped task run a system call of ours, and leaves it as it was. */
#ifndef STRATA_REMOTE_CALL_H
#define STRATA_REMOTE_CALL_H

#include "capture/ptrace/task.h"

/*
 * True at the stops that lie between two of the task's own instructions or calls, and at the entry
 * of a call that is put off. The task then makes that call anew.
 */
bool remote_call_is_possible(const struct task *task);

/* Whether the task's filters would allow it. `unknown` is as in struct sandbox_query. */
bool remote_call_is_allowed(struct task *task, const char *name,
			    const uint64_t args[SYSCALL_ARGUMENTS], unsigned unknown);

/*
 * Returns the call's result or a negative errno: -EPERM if a seccomp filter might punish the task
 * for it, and -ESRCH if the task was killed, which leaves it STOP_GONE. A signal that was to be
 * delivered at this stop is queued again.
 */
__attribute__((warn_unused_result)) int64_t remote_call(struct task *task, const char *name,
							const uint64_t args[SYSCALL_ARGUMENTS]);

/*
 * Resumes a task whose signals are blocked with that ptrace request, up to the system call stop of
 * kind `op`. The stops on the way are not handled. False if it is dying instead.
 */
__attribute__((warn_unused_result)) bool remote_run_until(struct task *task, int request, int op);

/*
 * Has the task run one instruction, or enter the system call that it is at. False if something
 * else came first, or came of it. Then that stop is handled as usual, later. Our own
 * syscall user dispatch must be off.
 */
__attribute__((warn_unused_result)) bool remote_step(struct task *task, bool is_syscall);

#endif
