#include "capture/keeper/exec.h"

#include "capture/keeper/calls.h"
#include "capture/keeper/foreign.h"
#include "capture/keeper/lifetime.h"
#include "capture/keeper/yield.h"
#include "capture/kernel/kernel.h"
#include "capture/patch/fast.h"
#include "capture/probe/code.h"
#include "capture/probe/probe.h"
#include "capture/ptrace/mask.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/batch.h"
#include "capture/remote/journal.h"
#include "capture/remote/sandbox.h"
#include "capture/remote/trap_signal.h"
#include "core/stream/stream.h"

/* The thread takes the leader's id, and the leader vanishes without a status. */
static void supersede(struct task *task, struct task *leader, pid_t pid)
{
	pid_t former_tid = task->tid;
	bool was_shown = task->thread.is_shown;

	if (leader) {
		calls_abandon(leader, CALL_UNFINISHED);
		if (was_shown)
			stream_forget(&leader->thread);
		task->thread.is_shown |= leader->thread.is_shown;
		task_free(leader);
	}
	map_remove(&tasks, former_tid);
	task->tid = task->thread.tid = pid;
	map_put(&tasks, pid, task);
	if (was_shown)
		stream_emit(&task->thread,
			    (struct event){ .type = EVENT_SUPERSEDED, .former_tid = former_tid });
}

/* Of a process's threads, only the leader and the one that ran exec are left at that stop. */
struct task *exec_find_task(pid_t pid)
{
	unsigned long former_tid;

	/* A thread that was seized late in its exec is known only by the id that it has taken. */
	if (wait_event_message(pid, &former_tid))
		return task_find(task_find((pid_t)former_tid) ? (pid_t)former_tid : pid);
	MAP_FOR_EACH (entry, &tasks) {
		struct task *task = entry->value;

		if (task->process->pid == pid && task->tid != pid)
			return task;
	}
	return task_find(pid);
}

struct task *exec_find_dead_task(pid_t tid)
{
	struct task *known = task_find(tid);

	if (known && (known->process->pid != tid || known->process->tasks == 1))
		return known;
	MAP_FOR_EACH (entry, &tasks) {
		struct task *task = entry->value;

		if (task->process->pid == tid && task->tid != tid && !wait_is_possible(task->tid)) {
			supersede(task, known, tid);
			return task;
		}
	}
	return known;
}

void exec_stopped(struct task *task, pid_t pid)
{
	task->stop = STOP_REPLACED;
	/* A thread that was seized late in its exec may be taken for the leader that it killed. */
	if (task->life != TASK_EXITING)
		task_set_life(task, TASK_AFTER_EXEC);
	kernel_task_stopped(task);
	patch_task_stopped(task);
	if (task->tid != pid)
		supersede(task, task_find(pid), pid);
	trap_signals_clear_handlers(task->process);
	mask_follow(task);
	foreign_examine(task);
	if (tracer.options->detach_on_exec && !task->birth.is_launching) {
		calls_abandon(task, CALL_DETACHED);
		stream_hide(&task->thread, (struct event){ .type = EVENT_DETACH });
	}
	task->birth.is_launching = task->vfork.is_child = task->patch.is_dispatched = false;
	task->patch.selector = 0;
	task->restart = (struct restart){ 0 };
	stream_emit(&task->thread, (struct event){ .type = EVENT_EXEC });
	sandbox_explain_exec(task);

	/* The calls around execve end with the old image, but execve has to end before them. */
	task->stop = STOP_EVENT;
	if (task->syscall.is_open)
		calls_exited(task, 0);
	calls_abandon(task, CALL_UNFINISHED);
	foreign_leave_out(task);
	task_forget_layers(task);
	process_renew_space(task->process);
}

static void space_furnish(struct task *task)
{
	if (probe_space_open(task)) {
		yield_to_sandbox(task);
		probe_space_plant(task);
	}
	/* Until the agent is there, a breakpoint that is met as the keeper dies is fatal. */
	if (task->life == TASK_AFTER_EXEC || tracer.alters_all)
		patch_image_starts(task);
}

/* None of a batch's writes were made, and only some of its mappings. */
static void space_start_over(struct task *task)
{
	struct space *space = task_space(task);

	task_forget_layers(task);
	patch_image_starts_over(task);
	code_free(space);
	journal_unmap_all(task, true);
	space->is_altered = false;
}

void exec_ready_space(struct task *task)
{
	struct space *space = task_space(task);

	space->is_ready = true;
	if (tracer.is_ending || task->process->is_foreign)
		return;
	if (tracer.watches_masks && task->process->has_unknown_actions)
		trap_signals_learn_actions(task);
	task->process->has_unknown_actions = false;
	kernel_space_ready(task);
	if (!tracer.alters_all && !tracer.has_agent)
		return;
	if (task->life == TASK_AFTER_EXEC && batch_begin_image(task)) {
		space_furnish(task);
		if (batch_end(task))
			return;
		space_start_over(task);
	}
	space_furnish(task);
}
