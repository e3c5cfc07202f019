/* The start of a stop is estimated from the gaps between stops, or asked of the scheduler. */
#include "capture/ptrace/overhead.h"

#include "capture/ptrace/last_run.h"
#include "capture/ptrace/wait.h"
#include "core/stream/stream.h"

enum {
	QUICK_STOP_NS = 4 * NS_PER_US,
	LONG_GAP_NS = NS_PER_MS,
	NOTICED_NS =
		500 * NS_PER_US, /* A stop that was noticed this soon is not worth asking about. */
	/* The scheduler is asked for one part in so many of the time, after a first allowance. */
	ASKING_SHARE = 50,
	ASKING_ALLOWANCE_NS = 20 * NS_PER_MS,
};

/* A stop goes unnoticed while the keeper works for another thread, or waits for its output. */
static void find_start_of_stop(struct task *task)
{
	static uint64_t spent_ns;

	if (spent_ns > ASKING_ALLOWANCE_NS + task->stopped_ns / ASKING_SHARE)
		return;
	overhead_backdate(task, last_run_ns(task->tid));
	spent_ns += stream_now() - task->stopped_ns;
}

void overhead_task_stopped(struct task *task)
{
	static uint64_t least_gap_ns = QUICK_STOP_NS;
	uint64_t gap_ns = task->stopped_ns - task->resumed_ns;

	if (task->thread.clock.held_from_ns)
		return;
	task->thread.clock.held_from_ns =
		task->stopped_ns - overhead_unseen_ns(&least_gap_ns, gap_ns);
	if (task->thread.clock.is_on_detour)
		overhead_backdate(task, task->resumed_ns);
	else if (gap_ns > LONG_GAP_NS && task->thread.is_shown &&
		 task->stopped_ns - wait_quiet_ns() > NOTICED_NS)
		find_start_of_stop(task);
	task->thread.clock.is_on_detour = false;
}

void overhead_task_resumed(struct task *task)
{
	struct thread_clock *clock = &task->thread.clock;
	/* Untraced, it would have gone on waiting in that call, toward the same deadline. */
	bool was_waiting = task->restart.state == RESTART_AWAITED && task->restart.stays_open;

	if (clock->held_from_ns && !was_waiting)
		clock->overhead_ns += task->resumed_ns - MIN(clock->held_from_ns, task->resumed_ns);
	clock->held_from_ns = 0;
	/* If the clock was read before the stop was known, later calls must not pay for that. */
	clock->overhead_ns = MIN(clock->overhead_ns, task->resumed_ns - clock->last_ns);
}

void overhead_backdate(struct task *task, uint64_t since_ns)
{
	task->thread.clock.held_from_ns =
		MIN(task->thread.clock.held_from_ns, MAX(since_ns, task->resumed_ns));
}

void overhead_excuse(struct task *task, uint64_t delay_ns)
{
	if (task->thread.clock.held_from_ns)
		task->thread.clock.held_from_ns += delay_ns;
}
