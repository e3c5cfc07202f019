/* Sorts each wait status into the kind of stop that it is. */
#include "capture/ptrace/tracer.h"

#include <assert.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "capture/keeper/allstop.h"
#include "capture/keeper/family.h"
#include "capture/keeper/freeze.h"
#include "capture/keeper/halt.h"
#include "capture/keeper/release.h"
#include "capture/keeper/signals.h"
#include "capture/keeper/vfork.h"
#include "capture/ptrace/overhead.h"
#include "capture/remote/call.h"
#include "capture/remote/rewind.h"
#include "capture/syscall/delay.h"
#include "capture/syscall/restart.h"
#include "capture/syscall/syscall.h"
#include "core/stream/stream.h"

struct tracer tracer;

void tracer_extend(const struct extension *extension)
{
	assert(tracer.extension_count < EXTENSIONS_MAX);
	tracer.extensions[tracer.extension_count++] = extension;
	tracer.watches_code |= extension->watches_code;
	tracer.watches_masks |= extension->watches_masks;
	tracer.has_agent |= extension->has_agent;
	tracer.alters_all |= extension->alters_all;
}

static enum stop stop_of(int signal, int event)
{
	if (event == PTRACE_EVENT_STOP)
		return signal == SIGTRAP ? STOP_INTERRUPT : STOP_GROUP;
	if (event == PTRACE_EVENT_SECCOMP || signal == SYSCALL_STOP_SIGNAL)
		return STOP_ENTRY; /* Or the exit: syscall_stopped finds out. */
	return event ? STOP_EVENT : STOP_SIGNAL;
}

static void group_stopped(struct task *task, int signal)
{
	if (task->is_job_stopped)
		return;
	task->is_job_stopped = task->process->is_job_stopping = true;
	restart_interrupted(task);
	stream_emit(&task->thread, (struct event){ .type = EVENT_STOPPED, .signal = signal });
}

static void interrupted(struct task *task)
{
	restart_interrupted(task);
	if (task->is_job_stopped)
		task->process->is_job_stopping = false;
	task->is_job_stopped = false;
}

static void event_stopped(struct task *task, int event)
{
	if (event == PTRACE_EVENT_EXIT)
		family_exiting(task);
	else if (event != PTRACE_EVENT_EXEC)
		family_birth(task);
}

static void stopped(struct task *task, int signal, int event)
{
	bool was_interrupted = task->was_interrupted;

	task->stop = stop_of(signal, event);
	task->stopped_ns = stream_now();
	overhead_task_stopped(task);
	stream_note_suspend();
	task->return_ip = 0;
	task->syscall.runs_alone &= task->syscall.is_open;
	task->is_parked = task->syscall.is_put_off = false;
	task->arrived_signal = task->stop == STOP_SIGNAL ? signal : 0;
	rewind_task_stopped(task);
	if (event != PTRACE_EVENT_EXEC)
		EXTENSIONS_CALL(task_stopped, task);
	if (task->is_new)
		family_first_stop(task);
	vfork_task_stopped(task);
	if (task->has_entered_handler)
		task->blocked = signals_fetch_mask(task);
	task->has_entered_handler = false;
	if (task->stop == STOP_ENTRY) {
		syscall_stopped(task);
	} else if (task->stop == STOP_EVENT) {
		event_stopped(task, event);
	} else if (task->stop == STOP_GROUP) {
		group_stopped(task, signal);
	} else if (task->stop == STOP_INTERRUPT) {
		interrupted(task);
	} else {
		signals_stopped(task, signal);
		allstop_before_signal(task);
	}
	/*
	 * An interrupt that came while the task was stopped at a call's entry lasts into the call.
	 */
	if (was_interrupted && task->stop != STOP_ENTRY && task->stop != STOP_EVENT)
		task->was_interrupted = false;
	if (!task_space(task)->is_ready && !task_space(task)->hidden_children &&
	    !task->is_launching && !task->signal && remote_call_is_possible(task))
		family_space_ready(task);
	freeze_stopped(task);
	halt_at_stop(task);
	if (!delay_holds(task))
		release_or_resume(task);
}

void tracer_handle(const struct waited *waited)
{
	int event = WIFSTOPPED(waited->status) ? waited->status >> 16 : 0;
	struct task *task =
		event == PTRACE_EVENT_EXEC ? family_exec(waited->tid) : task_find(waited->tid);

	tracer.counts.stops++;
	if (!task) {
		family_hold(waited);
		return;
	}
	task->system_ns = waited->system_ns;
	if (WIFSTOPPED(waited->status)) {
		stopped(task, WSTOPSIG(waited->status), event);
	} else {
		EXTENSIONS_CALL(task_stopped, task);
		family_death(task, waited->status);
	}
	allstop_advance();
}
