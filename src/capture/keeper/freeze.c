#include "capture/keeper/freeze.h"

#include <stdlib.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "capture/keeper/attach.h"
#include "capture/live/waits/census.h"
#include "capture/ptrace/proc_snapshot.h"
#include "capture/ptrace/status.h"
#include "capture/ptrace/tracer.h"
#include "capture/syscall/interrupt.h"
#include "capture/syscall/restart.h"
#include "core/base/proc.h"
#include "core/stream/stream.h"

/* An uninterruptible sleep that is shorter than this is the ordinary work of a disk. */
enum { SLEEPER_PATIENCE_NS = 200 * NS_PER_MS };

static uint64_t began_ns; /* 0 until then. */

/* A child may have ended since the census, or be ours by a birth that is still to be reported. */
static bool is_to_be_had(pid_t pid)
{
	struct status status;

	return status_read(&status, pid) && status.tracer != (uint64_t)getpid() &&
	       (!status.is_zombie || status.threads > 1);
}

void freeze_gather_children(void)
{
	const struct resident *residents;
	size_t count = census_residents(&residents);
	bool *is_tried = xcalloc(count, sizeof *is_tried);

	/* Ids wrap around, so a child may be listed before its parent. */
	for (size_t known = 0; known != tasks.count;) {
		known = tasks.count;
		for (size_t i = 0; i < count; i++) {
			const struct resident *child = &residents[i];

			if (is_tried[i] || child->pid == getppid() || !task_find(child->parent))
				continue;
			is_tried[i] = true;
			if (is_to_be_had(child->pid))
				attach_running(child->pid);
		}
	}
	free(is_tried);
	census_forget(); /* More may be born before all stand still. */
}

void freeze_stopped(struct task *task)
{
	task->hold.spared_at = 0;
	if (!tracer.options->freeze.at_end || tracer.is_ending || !task->thread.is_shown ||
	    task->life == TASK_EXITING)
		return;
	if (!began_ns && tracer_signal_ends_command(task)) {
		began_ns = stream_now();
		trace_request_end();
	}
	if (began_ns)
		task->hold.delay_ns = FOREVER / 2;
}

/* Whether it holds nothing of ours that has to be taken back at a stop. */
static bool is_untouched(const struct task *task)
{
	return !tracer.alters_all && !task_space(task)->is_altered && !task->syscall.injection &&
	       !task->syscall.was_untraced && !restart_needs_tracer(task) &&
	       (task->seccomp.is_filtered || !(task->ring || (task->options & PTRACE_O_EXITKILL)));
}

bool freeze_spare(struct task *task)
{
	uint64_t sleeps = proc_snapshot_sleeps(task->tid);
	struct proc_snapshot proc_snapshot;

	task->hold.spared_at = 0;
	if (task->interruption.is_requested || task->hold.is_job_stopped || !is_untouched(task) ||
	    !proc_snapshot_take(&proc_snapshot, task->tid) ||
	    !interrupt_would_show(&proc_snapshot, task) ||
	    !strstr(proc_text(task->tid, "status"), "\nState:\tS"))
		return false;
	task->hold.spared_at = sleeps;
	return sleeps > 0;
}

static bool is_on_the_move(const struct task *task)
{
	return task->thread.is_shown && task->life != TASK_EXITING && !task_is_stopped(task);
}

void freeze_spare_sleepers(void)
{
	struct status status;

	MAP_FOR_EACH (entry, &tasks) {
		struct task *task = entry->value;

		if (is_on_the_move(task) && is_untouched(task) && status_read(&status, task->tid) &&
		    status.is_uninterruptible)
			task->hold.spared_at = proc_snapshot_sleeps(task->tid);
	}
}

bool freeze_has_spared_all(void)
{
	MAP_FOR_EACH (entry, &tasks) {
		const struct task *task = entry->value;

		if (!task->hold.spared_at || task->seccomp.is_filtered)
			return false;
	}
	return true;
}

void freeze_begin(void)
{
	began_ns = stream_now();
	MAP_FOR_EACH (entry, &tasks) {
		struct task *task = entry->value;

		if (task->hold.until_ns)
			task->hold.until_ns = FOREVER;
		if (is_on_the_move(task) && !task->interruption.is_requested && !freeze_spare(task))
			task_interrupt(task);
	}
}

bool freeze_is_pending(void)
{
	bool awaits_sleepers = stream_now() - began_ns < SLEEPER_PATIENCE_NS;
	struct status status;

	MAP_FOR_EACH (entry, &tasks) {
		const struct task *task = entry->value;

		if (is_on_the_move(task) && !task->hold.spared_at &&
		    (awaits_sleepers ||
		     (status_read(&status, task->tid) && !status.is_uninterruptible)))
			return true;
	}
	return false;
}
