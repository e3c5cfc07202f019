/*
 * The kernel makes an interrupted system call again by winding the thread back to its instruction,
 * unless a handler is to run and the call is to fail with EINTR. Machines differ in whether that is
 * done before or after the stops of signal handling, and so in what a tracer sees there and must
 * take care of. Each has its own rewind.c.
 */
#ifndef STRATA_REMOTE_REWIND_H
#define STRATA_REMOTE_REWIND_H

#include "capture/ptrace/task.h"

static inline bool result_asks_restart(int64_t result)
{
	return result >= -ERESTART_RESTARTBLOCK && result <= -ERESTARTSYS;
}

/* The call that a stopped task is just leaving. */
struct left_call {
	enum abi abi;
	uint64_t number;
	int64_t result;
};

/* False if there is none. */
bool rewind_find_call(struct task *task, struct left_call *call);

/* Of the call that was found. False if they can't be had. */
bool rewind_read_arguments(struct task *task, enum abi abi, uint64_t args[SYSCALL_ARGUMENTS]);

/*
 * Has the call that the task is leaving made again, or returns false. A signal with a handler still
 * ends it. The signal that the task is to get at this stop, if any, must be one without effect.
 */
bool rewind_repeat(struct task *task);

/*
 * Takes back rewind_repeat at a later stop, before the call has been entered again. The task goes
 * on after the call with `result`. `return_ip` is where it stood just after rewind_repeat.
 */
void rewind_cancel(struct task *task, uint64_t return_ip, int64_t result);

/*
 * Readies the task, whose signals are blocked, to run elsewhere and then get its registers back.
 * False if it is dying instead.
 */
bool rewind_before_detour(struct task *task);

/* Before we interrupt it, first at each stop, and last before it goes on. */
void rewind_before_interrupt(struct task *task);
void rewind_task_stopped(struct task *task);
void rewind_task_resumes(struct task *task);

#endif
