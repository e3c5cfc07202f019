#include "trace/release.h"

#include <linux/capability.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/diag.h"
#include "trace/delay.h"
#include "trace/freeze.h"
#include "trace/halt.h"
#include "trace/inject.h"
#include "trace/restart.h"
#include "trace/signals.h"
#include "trace/stream.h"
#include "trace/syscall.h"
#include "trace/tracer.h"

/* Whether the task may meet code of ours, now or later. */
static bool is_needed(const struct task *task)
{
	const struct space *space = task_space(task);

	if (task->is_shown || task->is_launching || halt_is_awaited(task))
		return true;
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

	if (space->live_tasks == 1 || task->is_vforked)
		return false;
	if (!last || last->is_exiting || task->tid == task->process->pid)
		space->last_to_go = task->tid;
	if (last && last->tid != space->last_to_go)
		task_interrupt(last);
	return space->last_to_go == task->tid;
}

/* Returns true if the task can be detached at this stop. If not, a better stop is on its way. */
static bool tidy(struct task *task)
{
	struct space *space = task_space(task);

	if (task->is_carried && (restart_needs_tracer(task) || !restart_fears_detach(task)))
		return true;
	if (task->syscall.was_untraced || (task->syscall.injection && task->syscall.is_open) ||
	    restart_fears_detach(task)) {
		task_interrupt(task);
		return false;
	}
	if (task->is_exiting)
		return true;
	if (!space->is_altered) {
		EXTENSIONS_CALL(task_released, task);
		return true;
	}
	if (!inject_is_possible(task) || task->signal) {
		task_interrupt(task);
		return false;
	}
	if (signals_trap_is_pending(task)) {
		task->stop = STOP_INTERRUPT;
		return false;
	}
	EXTENSIONS_CALL(task_surfaces, task);
	EXTENSIONS_CALL(task_released, task);
	if (has_to_stay(task))
		return false;
	if (space->live_tasks == 1) {
		EXTENSIONS_CALL(space_vacate, task);
		space->is_altered = false;
	}
	return true;
}

static void detach(struct task *task)
{
	task_store_regs(task);
	/* If it was killed meanwhile, its death is still to be reaped. */
	if (ptrace(PTRACE_DETACH, task->tid, 0L, (long)task->signal) != 0) {
		task->stop = STOP_NONE;
		return;
	}
	if (!task->is_vforked)
		task_space(task)->has_strangers = true;
	task_free(task);
}

/* One that is stopped by a signal would not get there for long. */
static bool has_call_to_reenter(const struct task *task)
{
	return task->rewind.is_pending && !task->is_job_stopped;
}

void release_or_resume(struct task *task)
{
	if (task->stop == STOP_NONE)
		return;

	bool is_free = !task->is_filtered && !is_needed(task) && tidy(task);

	if (is_free && !task->is_exiting && restart_needs_tracer(task)) {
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
	return task->is_filtered && !tracer.alters_all;
}

void release_space(struct task *task)
{
	struct space *space = task_space(task);

	if (space->is_altered && !space->is_restored)
		for (size_t i = tracer.extension_count; i-- > 0;)
			if (tracer.extensions[i]->space_restore)
				tracer.extensions[i]->space_restore(task);
	space->is_restored = true;
}

static bool can_enter_closed_memory(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	return geteuid() == 0 && syscall(SYS_capget, &header, sets) == 0 &&
	       (sets[0].effective & CAP_TO_MASK(CAP_SYS_PTRACE));
}

/* Our descriptor would outlast the change, but a child would be born with code out of our reach. */
void release_if_closing(struct task *task)
{
	const struct syscall *call = &task->syscall;

	if (call->duty != DUTY_PRCTL || (int)call->args[0] != PR_SET_DUMPABLE || call->args[1] ||
	    task_space(task)->is_restored || can_enter_closed_memory())
		return;
	if (tracer.alters_all && task->is_shown)
		diag_warn("process %d makes itself not dumpable, so from here on its functions, "
			  "library calls and probes are left out; run strata as root to see them",
			  task->process->pid);
	release_space(task);
}

/* Until its exec is reported, /proc would answer for the new image in place of the task's space. */
static bool may_have_left_space(const struct task *task)
{
	return task->is_vforked || (task->syscall.is_open && task->syscall.duty == DUTY_EXEC);
}

static void release_spaces(bool through_any_task)
{
	MAP_FOR_EACH (entry, &tasks) {
		struct task *task = entry->value;

		if (!task->is_exiting && !release_spares_code(task) &&
		    (through_any_task || !may_have_left_space(task)))
			release_space(task);
	}
}

void release_all(void)
{
	VEC(pid_t) doomed = { 0 };

	EXTENSIONS_CALL(finish);
	tracer.is_ending = true;
	release_spaces(false);
	release_spaces(true);
	MAP_FOR_EACH (entry, &tasks) {
		struct task *task = entry->value;

		if (tracer.options->kill_on_exit && task->is_shown)
			VEC_PUSH(&doomed, task->tid);
		if (!task->is_filtered && !task->spared_at && !freeze_spare(task))
			task_interrupt(task);
	}
	MAP_FOR_EACH (entry, &tasks)
		syscall_abandon_all(entry->value, CALL_DETACHED);
	MAP_FOR_EACH (entry, &tasks)
		stream_hide(entry->value, (struct event){ .type = EVENT_DETACH });
	/* Only now, since a report may look at the tasks at their last events. */
	VEC_FOR_EACH (tid, &doomed)
		kill(*tid, SIGKILL);
	free(doomed.items);
	stream_end();
	delay_release_due();
	EXTENSIONS_CALL(stream_ended);
}

bool release_is_pending(void)
{
	MAP_FOR_EACH (entry, &tasks) {
		const struct task *task = entry->value;

		if (!task->is_filtered && !task->is_exiting && !task->spared_at &&
		    !restart_lingers(task))
			return true;
	}
	return false;
}
