#include "capture/keeper/allstop.h"

#include <signal.h>
#include <stdlib.h>

#include "capture/keeper/calls.h"
#include "capture/keeper/delay.h"
#include "capture/keeper/release.h"
#include "capture/keeper/resume.h"
#include "capture/keeper/vfork.h"
#include "capture/patch/fast.h"
#include "capture/probe/trap.h"
#include "capture/ptrace/status.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/call.h"
#include "capture/remote/journal.h"
#include "capture/remote/trap_signal.h"
#include "capture/syscall/interrupt.h"
#include "core/base/units.h"

/* The dump kills the threads that wait for it. They go on after this long if none has come. */
enum { DUMP_PATIENCE_NS = 2 * NS_PER_S };

typedef VEC(pid_t) tids;

static bool signal_dumps_core(int signal)
{
	static const int dumping[] = { SIGQUIT, SIGILL,  SIGTRAP, SIGABRT, SIGBUS,
				       SIGFPE,  SIGSEGV, SIGXCPU, SIGXFSZ, SIGSYS };

	for (size_t i = 0; i < ARRAY_LENGTH(dumping); i++)
		if (signal == dumping[i])
			return true;
	return false;
}

void allstop_before_signal(struct task *task)
{
	struct status status;

	if (!signal_dumps_core(task->signal) || task->process->live_tasks == 1 ||
	    !task_space(task)->journal->mappings.count || !status_read(&status, task->tid) ||
	    ((status.caught | status.ignored | status.blocked) & signal_bit(task->signal)))
		return;
	task->hold.dumps_core = true;
	allstop_request(task, JOB_DUMP);
}

bool allstop_takes(struct task *task)
{
	bool is_in_call = task->stop == STOP_ENTRY || task->stop == STOP_EVENT;

	if (!task_space(task)->allstop_jobs || task->life == TASK_EXITING)
		return false;
	if (is_in_call && !task->syscall.is_put_off) {
		trap_leave_stub(task);
		task_resume(task);
	} else if (task->syscall.is_open && !task->hold.dumps_core) {
		/* Its call has been shown, and has yet to be made. */
		task_resume(task);
	} else if (!is_in_call && !task->hold.dumps_core && trap_signal_is_pending(task)) {
		/* Only while strata's code is there can it be told whose signal that is. */
		task->stop = STOP_INTERRUPT;
		task_resume(task);
	} else {
		task_store_regs(task);
		task->hold.is_parked = true;
	}
	return true;
}

/* Returns false if some task of the space may still run. */
static bool list_parked(const struct space *space, tids *parked)
{
	SPACE_FOR_EACH_TASK (task, space) {
		if (!allstop_is_out_of_the_way(task))
			return false;
		if (task->hold.is_parked)
			VEC_PUSH(parked, task->tid);
	}
	return true;
}

/* The task that is to make the remote calls, or NULL. */
static struct task *choose_caller(const tids *parked)
{
	struct task *caller = NULL;

	VEC_FOR_EACH (tid, parked) {
		struct task *task = task_find(*tid);

		if (remote_call_is_possible(task) && !task->signal &&
		    (!caller || task->syscall.is_put_off))
			caller = task;
	}
	return caller;
}

static void vacate(struct task *caller, const tids *parked)
{
	struct space *space = task_space(caller);

	VEC_FOR_EACH (tid, parked)
		patch_task_released(task_find(*tid));
	release_memory(caller);
	space->is_altered &= !space->is_restored && (tracer.alters_all || space->is_stuck);
}

static void do_jobs(struct task *caller, const tids *parked, unsigned jobs)
{
	if (jobs & (JOB_VACATE | JOB_DUMP))
		VEC_FOR_EACH (tid, parked)
			trap_leave_stub(task_find(*tid));
	if (jobs & JOB_RESTORE)
		release_space(caller);
	if (jobs & JOB_VACATE)
		vacate(caller, parked);
	if (jobs & JOB_LEND)
		vfork_lift(caller);
	VEC_FOR_EACH (tid, parked) {
		struct task *task = task_find(*tid);

		if (task->hold.awaits_step && task_is_stopped(task)) {
			patch_task_steps(task);
			trap_step_over(task);
		}
		task->hold.awaits_step = false;
	}
}

/* A thread that is in a call waits at its exit stop. */
static void hold_for_dump(const struct task *dumper)
{
	PROCESS_FOR_EACH_TASK (task, dumper->process)
		if (!task->hold.dumps_core)
			task->hold.delay_ns = DUMP_PATIENCE_NS;
}

static void unpark(struct task *task)
{
	task->hold.is_parked = task->hold.dumps_core = false;
	calls_take_up(task);
	if (!delay_holds(task))
		release_or_resume(task);
}

static void unpark_all(const tids *parked)
{
	/* Once a dump has begun, the other threads' registers can no longer be set. */
	VEC_FOR_EACH (tid, parked) {
		task_store_regs(task_find(*tid));
		if (task_find(*tid)->hold.dumps_core)
			hold_for_dump(task_find(*tid));
	}
	/* A call that runs alone goes first, so that the others find its request and park again. */
	VEC_FOR_EACH (tid, parked) {
		if (task_find(*tid)->syscall.runs_alone) {
			pid_t first = parked->items[0];

			parked->items[0] = *tid;
			*tid = first;
		}
	}
	VEC_FOR_EACH (tid, parked)
		unpark(task_find(*tid));
}

static void finish(struct space *space, const tids *parked)
{
	struct task *first = task_find(parked->items[0]), *caller = choose_caller(parked);
	unsigned jobs = space->allstop_jobs;

	/* It takes its signal, and comes back at a stop where it can make calls. */
	if (!caller && (jobs & JOB_VACATE) && !(jobs & JOB_DUMP) && !first->syscall.is_put_off) {
		first->hold.is_parked = false;
		task_interrupt(first);
		task_resume(first);
		return;
	}
	space->allstop_jobs = 0;
	allstop_forget(space);
	do_jobs(caller ? caller : first, parked, jobs);
	unpark_all(parked);
}

void allstop_advance(void)
{
	for (size_t i = allstop_spaces.count; i-- > 0;) {
		tids parked = { 0 };

		if (list_parked(allstop_spaces.items[i], &parked) && parked.count) {
			finish(allstop_spaces.items[i], &parked);
			i = allstop_spaces.count; /* The list may have changed in any way. */
		}
		free(parked.items);
	}
}
