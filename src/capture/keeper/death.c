#include "capture/keeper/death.h"

#include <stdio.h>
#include <stdlib.h>

#include "capture/keeper/birth.h"
#include "capture/keeper/calls.h"
#include "capture/keeper/lifetime.h"
#include "capture/patch/fast.h"
#include "capture/ptrace/status.h"
#include "capture/ptrace/tracer.h"
#include "core/base/proc.h"
#include "core/base/units.h"
#include "core/stream/stream.h"

void death_exit_stopped(struct task *task)
{
	birth_adopt_unreported(task);
	task_note_exiting(task);
	patch_task_exits(task);
	task->exit_number = regs_syscall_number(task_regs(task));
	if (!task->cache.is_valid)
		task->exit_number = -1;
	snprintf(task->last_name, sizeof task->last_name, "%s", proc_text(task->tid, "comm"));
	/* The clock is gone by the time the death is reported. Each reading visits every thread. */
	if (task->process->live_tasks <= 1 || task->tid == task->process->pid)
		task_note_cpu_time(task);
	calls_abandon(task, CALL_UNFINISHED);
}

/*
 * If a thread that we don't trace runs exec, it takes over the leader's id, and the leader vanishes
 * without a status. Its exit stop is no sure warning: a task that is killed while we hold it moves
 * on to that stop by itself, and we then resume it from there unawares.
 */
static bool may_vanish(const struct task *task)
{
	return task->tid == task->process->pid &&
	       (task_space(task)->has_untraced_threads || task->life == TASK_NEW);
}

/* A leader sends SIGCHLD as it becomes a zombie, but not as it vanishes. So zombies are polled. */
uint64_t death_sweep(void)
{
	enum { PAUSE_NS = 2 * NS_PER_MS, PAUSE_NS_PER_TASK = 10 * NS_PER_US };
	enum { ZOMBIE_PERIOD_MAX_NS = 100 * NS_PER_MS };
	static uint64_t due_ns, zombie_free_ns;
	uint64_t now = stream_now();
	bool has_zombie = false;
	VEC(struct task *) vanished = { 0 };

	if (now < due_ns)
		return due_ns - now;
	due_ns = now + PAUSE_NS + tasks.count * PAUSE_NS_PER_TASK;
	MAP_FOR_EACH (entry, &tasks) {
		struct task *task = entry->value;
		struct status status;

		if (!may_vanish(task))
			continue;
		/* In this order, since it may vanish between the two looks. */
		has_zombie |= !status_read(&status, task->tid) || status.is_zombie;
		if (!wait_is_possible(task->tid))
			VEC_PUSH(&vanished, task);
	}
	VEC_FOR_EACH (task, &vanished) {
		calls_abandon(*task, CALL_UNFINISHED);
		stream_hide(&(*task)->thread, (struct event){ .type = EVENT_DETACH });
		task_free(*task);
	}
	free(vanished.items);
	if (!has_zombie)
		zombie_free_ns = now;
	if (vanished.count)
		return 0;
	/* In an exec, it is a zombie only for a moment. */
	return has_zombie ? MIN(now - zombie_free_ns, ZOMBIE_PERIOD_MAX_NS) : FOREVER;
}

void death_reported(struct task *task, int wait_status)
{
	calls_abandon(task, CALL_UNFINISHED);
	if (task->process->tasks == 1)
		birth_adopt_orphans(task);
	stream_hide(&task->thread,
		    (struct event){ .type = EVENT_EXITED, .wait_status = wait_status });
	task_free(task);
}
