#include "capture/keeper/stop.h"

#include <string.h>
#include <sys/wait.h>

#include "capture/keeper/allstop.h"
#include "capture/keeper/birth.h"
#include "capture/keeper/calls.h"
#include "capture/keeper/death.h"
#include "capture/keeper/delay.h"
#include "capture/keeper/exec.h"
#include "capture/keeper/freeze.h"
#include "capture/keeper/halt.h"
#include "capture/keeper/release.h"
#include "capture/keeper/signals.h"
#include "capture/keeper/vfork.h"
#include "capture/keeper/yield.h"
#include "capture/kernel/kernel.h"
#include "capture/patch/fast.h"
#include "capture/patch/orphan.h"
#include "capture/probe/probe.h"
#include "capture/ptrace/invariant.h"
#include "capture/ptrace/mask.h"
#include "capture/ptrace/overhead.h"
#include "capture/ptrace/request.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/call.h"
#include "capture/remote/rewind.h"
#include "capture/syscall/restart.h"
#include "core/base/diag.h"
#include "core/base/proc_id.h"
#include "core/stream/stream.h"

struct stop stop_of_status(int status)
{
	struct stop stop;

	memset(&stop, 0, sizeof stop); /* An initializer would clear only part of the union. */
	if (!WIFSTOPPED(status)) {
		stop.kind = STOP_DEAD;
		return stop;
	}

	int signal = WSTOPSIG(status);

	stop.event = status >> 16;
	if (stop.event == PTRACE_EVENT_STOP)
		stop.kind = signal == SIGTRAP ? STOP_INTERRUPT : STOP_GROUP;
	else if (stop.event == PTRACE_EVENT_SECCOMP || signal == SYSCALL_STOP_SIGNAL)
		stop.kind = STOP_ENTRY;
	else
		stop.kind = stop.event ? STOP_EVENT : STOP_SIGNAL;
	if (stop.kind == STOP_SIGNAL || stop.kind == STOP_GROUP)
		stop.signal = signal;
	return stop;
}

/* Only SIGKILL takes a task out of a stop that we hold. An exec may then reuse its id. */
bool stop_may_follow(enum stop_kind before, const struct stop *stop)
{
	if (before < STOP_ENTRY)
		return before != STOP_DEAD && before != STOP_REPLACED;
	return stop->kind == STOP_DEAD || stop->event == PTRACE_EVENT_EXIT ||
	       stop->event == PTRACE_EVENT_EXEC;
}

/* Adds to `stop` what the status does not say. */
static struct stop classify(struct task *task, struct stop stop)
{
	stop.time_ns = stream_now();
	stop.is_first = task->life == TASK_NEW;
	stop.was_interrupted = task->interruption.is_requested;
	if (stop.kind == STOP_SIGNAL)
		request_siginfo(task, &stop.siginfo);
	else if (stop.kind == STOP_ENTRY && request_syscall_info(task, &stop.syscall) &&
		 stop.syscall.op == PTRACE_SYSCALL_INFO_EXIT)
		stop.kind = STOP_EXIT;
	return stop;
}

static void log_stop(pid_t tid, const struct stop *stop)
{
	static const char *const names[] = {
		[STOP_DEAD] = "death",
		[STOP_ENTRY] = "syscall-enter-stop",
		[STOP_EXIT] = "syscall-exit-stop",
		[STOP_EVENT] = "event stop",
		[STOP_SIGNAL] = "signal-delivery-stop",
		[STOP_INTERRUPT] = "interrupt stop",
		[STOP_GROUP] = "group-stop",
	};

	diag_warn("task %d: %s, signal %d, event %d%s", tid, names[stop->kind], stop->signal,
		  stop->event, stop->was_interrupted ? ", after our interrupt" : "");
}

static void group_stopped(struct task *task, int signal)
{
	if (task->hold.is_job_stopped)
		return;
	task->hold.is_job_stopped = task->process->is_job_stopping = true;
	calls_finish(task, restart_interrupted(task));
	stream_emit(&task->thread, (struct event){ .type = EVENT_STOPPED, .signal = signal });
}

static void interrupted(struct task *task)
{
	calls_finish(task, restart_interrupted(task));
	if (task->hold.is_job_stopped)
		task->process->is_job_stopping = false;
	task->hold.is_job_stopped = false;
}

/* Marks the task as stopped, and takes back what it was resumed with. */
static void begin(struct task *task, const struct stop *stop)
{
	task->stop = stop->kind;
	task->stopped_ns = stop->time_ns;
	overhead_task_stopped(task);
	stream_note_suspend();
	task->hold.return_ip = 0;
	task->syscall.runs_alone &= task->syscall.is_open;
	task->hold.is_parked = task->syscall.is_put_off = false;
	task->arrived_signal =
		stop->kind == STOP_SIGNAL && !orphan_is_knock(&stop->siginfo) ? stop->signal : 0;
	mask_unpark(task);
	rewind_task_stopped(task);
}

/* What the task did while it ran goes into the stream before anything is said of the stop. */
static void catch_up(struct task *task, const struct stop *stop)
{
	kernel_task_stopped(task);
	probe_task_stopped(task);

	struct syscall_end end = patch_task_stopped(task);

	if (!end.has_returned)
		return;
	/* A remote call would discard a signal that is not the agent's own. */
	task->is_unclaimed = task->arrived_signal &&
			     (stop->signal != SIGTRAP || stop->siginfo.si_code != TRAP_SI_CODE);
	calls_exited(task, end.result);
	task->is_unclaimed = false;
}

static void dispatch(struct task *task, const struct stop *stop)
{
	switch (stop->kind) {
	case STOP_ENTRY:
		calls_entry_stopped(task, stop);
		break;
	case STOP_EXIT:
		calls_exit_stopped(task, stop);
		break;
	case STOP_EVENT:
		if (stop->event == PTRACE_EVENT_EXIT)
			death_exit_stopped(task);
		else if (stop->event != PTRACE_EVENT_EXEC)
			birth_reported(task);
		break;
	case STOP_SIGNAL:
		signals_stopped(task, stop);
		allstop_before_signal(task);
		break;
	case STOP_GROUP:
		group_stopped(task, stop->signal);
		break;
	default:
		interrupted(task);
		break;
	}
}

static bool can_ready_space(const struct task *task)
{
	const struct space *space = task_space(task);

	return !space->is_ready && !space->hidden_children && !task->birth.is_launching &&
	       !task->signal && remote_call_is_possible(task);
}

static void stopped(struct task *task, const struct stop *stop)
{
	begin(task, stop);
	if (stop->event != PTRACE_EVENT_EXEC) /* There, exec_stopped has caught up. */
		catch_up(task, stop);
	if (stop->is_first)
		birth_first_stop(task);
	vfork_task_stopped(task);
	if (task->mask.is_stale)
		mask_follow(task);
	task->mask.is_stale = false;

	dispatch(task, stop);

	/* An interrupt that came while the task was stopped within a call lasts into that call. */
	if (stop->was_interrupted && task->stop != STOP_ENTRY && task->stop != STOP_EVENT)
		task->interruption.is_requested = false;
	if (can_ready_space(task))
		exec_ready_space(task);
	yield_watch_limits(task_space(task));
	freeze_stopped(task);
	halt_at_stop(task);
	if (!delay_holds(task))
		release_or_resume(task);
}

/* A thread that runs exec reports under its leader's id from then on. */
static struct task *task_of_stop(pid_t tid, const struct stop *stop)
{
	if (stop->event == PTRACE_EVENT_EXEC)
		return exec_find_task(tid);
	return stop->kind == STOP_DEAD ? exec_find_dead_task(tid) : task_find(tid);
}

void stop_handle(const struct waited *waited)
{
	const struct stop reported = stop_of_status(waited->status);
	struct task *task = task_of_stop(waited->tid, &reported);

	tracer.counts.stops++;
	if (!task) {
		birth_hold_status(waited);
		return;
	}

	const struct stop stop = classify(task, reported);

	if (tracer.options->debug)
		log_stop(waited->tid, &stop);
	INVARIANT(stop_may_follow(task->stop, &stop));
	proc_id_check_once(true);
	if (stop.event == PTRACE_EVENT_EXEC)
		exec_stopped(task, waited->tid);
	task->system_ns = waited->system_ns;
	if (stop.kind == STOP_DEAD) {
		task->stop = STOP_DEAD;
		catch_up(task, &stop);
		death_reported(task, waited->status);
	} else {
		stopped(task, &stop);
	}
	allstop_advance();
	proc_id_check_once(false);
}

void stop_handle_ready(void)
{
	struct waited waited;

	for (size_t left = tasks.count; left > 0 && wait_next(&waited); left--)
		stop_handle(&waited);
}
