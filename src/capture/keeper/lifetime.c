#include "capture/keeper/lifetime.h"

#include <stdlib.h>

#include "capture/live/reader.h"
#include "capture/patch/fast.h"
#include "capture/probe/frames.h"
#include "capture/probe/probe.h"
#include "capture/ptrace/invariant.h"
#include "capture/ptrace/wait.h"
#include "capture/remote/journal.h"
#include "capture/remote/memory.h"
#include "capture/remote/sandbox.h"
#include "capture/syscall/allstop_request.h"
#include "capture/syscall/interrupt.h"

struct space *space_new(void)
{
	struct space *space = xcalloc(1, sizeof *space);

	space->memory_fd = -1;
	space->journal = xcalloc(1, sizeof *space->journal);
	return space;
}

static void space_lose_live_task(struct space *space)
{
	struct task *last = task_find(space->last_to_go);

	if (--space->live_tasks == 1 && last && last->life != TASK_EXITING)
		task_interrupt(last);
}

static void space_join(struct process *process, struct space *space)
{
	process->space = space;
	space->processes++;
	LIST_INSERT_HEAD(&space->process_list, process, in_space);
}

static void space_leave(struct process *process)
{
	struct space *space = process->space;

	LIST_REMOVE(process, in_space);
	if (--space->processes > 0)
		return;
	INVARIANT(LIST_EMPTY(&space->process_list) && space->tasks == 0);
	probe_space_free(space);
	patch_space_free(space);
	allstop_forget(space);
	journal_free(space->journal);
	memory_close(space);
	free(space);
}

struct process *process_new(pid_t pid, struct space *space)
{
	struct process *process = xcalloc(1, sizeof *process);

	process->pid = pid;
	process->abi = ABI_NATIVE;
	space_join(process, space);
	return process;
}

void process_renew_space(struct process *process)
{
	frames_free(process);
	process->space->tasks -= process->tasks;
	space_lose_live_task(process->space);
	space_leave(process);
	space_join(process, space_new());
	process->space->live_tasks = 1;
	process->space->tasks = process->tasks;
}

static void process_leave(struct process *process)
{
	process->space->tasks--;
	if (--process->tasks > 0)
		return;
	INVARIANT(LIST_EMPTY(&process->task_list) && process->live_tasks == 0);
	frames_free(process);
	space_leave(process);
	sandbox_release(process->sandbox);
	free(process);
}

static bool thread_is_stopped(const struct thread *thread)
{
	return task_is_stopped(CONTAINER_OF(thread, const struct task, thread));
}

struct task *task_new(pid_t tid, struct process *process)
{
	struct task *task = xcalloc(1, sizeof *task);

	task->tid = tid;
	task->process = process;
	LIST_INSERT_HEAD(&process->task_list, task, in_process);
	task->interruption.number = UINT64_MAX;
	task->thread.pid = process->pid;
	task->thread.tid = tid;
	task->thread.abi = process->abi;
	task->thread.is_stopped = thread_is_stopped;
	task->thread.live_reader.ask = live_reader_ask;
	process->tasks++;
	process->live_tasks++;
	process->space->tasks++;
	process->space->live_tasks++;
	map_put(&tasks, tid, task);
	wait_expect(tid);
	return task;
}

void task_note_exiting(struct task *task)
{
	if (task->life == TASK_EXITING)
		return;
	task_set_life(task, TASK_EXITING);
	task->process->live_tasks--;
	if (!task->hold.is_carried)
		space_lose_live_task(task_space(task));
}

void task_forget_layers(struct task *task)
{
	chain_free(task);
	patch_task_forget(task);
}

void task_note_carried(struct task *task)
{
	if (task->hold.is_carried)
		return;
	task->hold.is_carried = true;
	task_forget_layers(task);
	space_lose_live_task(task_space(task));
}

void task_free(struct task *task)
{
	struct task *parent = task_find(task->hold.waiting_parent);

	if (parent && parent->stop == STOP_EVENT)
		parent->hold.until_ns = 0;
	task_forget_layers(task);
	task_note_exiting(task);
	INVARIANT(task_find(task->tid) == task);
	map_remove(&tasks, task->tid);
	LIST_REMOVE(task, in_process);
	process_leave(task->process);
	free(task->faults.turns);
	free(task);
}
