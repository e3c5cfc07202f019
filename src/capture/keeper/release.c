#include "capture/keeper/release.h"

#include <stdlib.h>
#include <sys/ptrace.h>

#include "capture/keeper/allstop.h"
#include "capture/keeper/calls.h"
#include "capture/keeper/delay.h"
#include "capture/keeper/feed.h"
#include "capture/keeper/freeze.h"
#include "capture/keeper/halt.h"
#include "capture/keeper/lifetime.h"
#include "capture/keeper/resume.h"
#include "capture/keeper/vfork.h"
#include "capture/kernel/kernel.h"
#include "capture/patch/fast.h"
#include "capture/probe/probe.h"
#include "capture/probe/trap.h"
#include "capture/ptrace/request.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/call.h"
#include "capture/remote/journal.h"
#include "capture/remote/trap_signal.h"
#include "capture/syscall/interrupt.h"
#include "capture/syscall/restart.h"
#include "core/stream/stream.h"

/* Whether the task may meet code of ours, now or later. */
static bool is_needed(const struct task *task)
{
	const struct space *space = task_space(task);

	if (task->thread.is_shown || task->birth.is_launching || halt_is_awaited(task))
		return true;
	if (vfork_child_is_free(task))
		return false;
	return !space->is_restored &&
	       (space->is_altered || (tracer.alters_all && space->tasks > 1));
}

/*
 * Our memory is unmapped through the last task of a space. One is kept for that, since the others
 * may all be on their way out. It is interrupted when its turn has come.
 */
static bool has_to_stay(const struct task *task)
{
	struct space *space = task_space(task);
	struct task *last = task_find(space->last_to_go);

	if (space->live_tasks == 1 || task->vfork.is_child)
		return false;
	if (!last || last->life == TASK_EXITING || task->tid == task->process->pid)
		space->last_to_go = task->tid;
	if (last && last->tid != space->last_to_go)
		task_interrupt(last);
	return space->last_to_go == task->tid;
}

/* Returns true if the task can be detached at this stop. If not, a better stop is on its way. */
static bool prepare_detach(struct task *task)
{
	struct space *space = task_space(task);

	if (task->hold.is_carried && (restart_needs_tracer(task) || !restart_fears_detach(task)))
		return true;
	if (task->syscall.was_untraced || (task->syscall.injection && task->syscall.is_open) ||
	    restart_fears_detach(task)) {
		task_interrupt(task);
		return false;
	}
	if (task->life == TASK_EXITING)
		return true;
	if (!space->is_altered) {
		patch_task_released(task);
		return true;
	}
	if (!remote_call_is_possible(task) || task->signal) {
		task_interrupt(task);
		return false;
	}
	if (trap_signal_is_pending(task)) {
		task->stop = STOP_INTERRUPT;
		return false;
	}
	trap_leave_stub(task);
	patch_task_released(task);
	if (has_to_stay(task))
		return false;
	if (space->live_tasks == 1 && space->is_restored) {
		release_memory(task);
		space->is_altered = false;
	}
	return true;
}

static void detach(struct task *task)
{
	task_store_regs(task);
	/* If it was killed meanwhile, its death is still to be reaped. */
	if (!request_make(task, PTRACE_DETACH, 0, task->signal))
		return;
	if (!task->vfork.is_child)
		task_space(task)->has_untraced_threads = true;
	task_free(task);
}

/* A call that we have wound back must be entered first, unless the task is in a group stop. */
static bool has_call_to_reenter(const struct task *task)
{
	return task->interruption.rewind.is_pending && !task->hold.is_job_stopped;
}

void release_or_resume(struct task *task)
{
	if (!task_is_stopped(task) || allstop_takes(task) || vfork_holds(task))
		return;
	if (tracer.is_ending && !release_spares_code(task))
		release_space(task);

	bool is_free = !task->seccomp.is_filtered && !is_needed(task) && prepare_detach(task);

	if (is_free && task->life != TASK_EXITING && restart_needs_tracer(task)) {
		task_note_carried(task);
		is_free = false;
	}
	if (is_free && !has_call_to_reenter(task))
		detach(task);
	else
		task_resume(task);
}

bool release_spares_code(const struct task *task)
{
	return task->seccomp.is_filtered && !tracer.alters_all;
}

void release_space(struct task *task)
{
	struct space *space = task_space(task);

	if (space->is_restored || space->is_stuck)
		return;
	if (space->is_altered) {
		patch_space_restore(task);
		probe_space_restore(task);
	}
	space->is_restored = !space->is_stuck;
}

void release_memory(struct task *task)
{
	patch_space_vacate(task);
	probe_space_vacate(task);
	journal_unmap_all(task,
			  code_of(task) && code_module_at(code_of(task), regs_ip(task_regs(task))));
}

/*
 * Some kernels let code be written only through a stopped thread, so even a task that will stay
 * traced for its filter's sake is stopped to have its breakpoints taken out.
 */
static bool is_to_be_stopped(const struct task *task)
{
	const struct space *space = task_space(task);

	if (space->is_stuck)
		return false;
	return !task->seccomp.is_filtered ||
	       (space->is_altered && !space->is_restored && !release_spares_code(task));
}

void release_all(void)
{
	VEC(pid_t) doomed = { 0 };

	kernel_finish();
	patch_finish();
	tracer.is_ending = true;
	MAP_FOR_EACH (entry, &tasks) {
		struct task *task = entry->value;

		if (tracer.options->kill_on_exit && task->thread.is_shown)
			VEC_PUSH(&doomed, task->tid);
		if (is_to_be_stopped(task) && !task->hold.spared_at && !freeze_spare(task))
			task_interrupt(task);
	}
	MAP_FOR_EACH (entry, &tasks)
		calls_abandon(entry->value, CALL_DETACHED);
	MAP_FOR_EACH (entry, &tasks)
		stream_hide(&((struct task *)entry->value)->thread,
			    (struct event){ .type = EVENT_DETACH });
	/* Only now, since a report may look at the tasks at their last events. */
	VEC_FOR_EACH (tid, &doomed)
		kill(*tid, SIGKILL);
	free(doomed.items);
	feed_end();
	delay_release_due();
	kernel_end();
	probe_report_unmatched();
}

bool release_is_pending(void)
{
	MAP_FOR_EACH (entry, &tasks) {
		const struct task *task = entry->value;

		if (is_to_be_stopped(task) && task->life != TASK_EXITING && !task->hold.spared_at &&
		    !restart_lingers(task))
			return true;
	}
	return false;
}
