/*
 * Each thread has a clock that stands still while strata holds the thread up: at a stop, whatever
 * the keeper does meanwhile, and in the agent. Durations are read from it, and timestamps are not.
 *
 * What can't be measured is estimated from below, so a call never looks shorter than it was.
 */
#ifndef STRATA_KEEPER_OVERHEAD_H
#define STRATA_KEEPER_OVERHEAD_H

#include <sys/param.h>

#include "capture/ptrace/task.h"

/* These two follow the setting of task->stopped_ns and task->resumed_ns. */
void overhead_task_stopped(struct task *task);
void overhead_task_resumed(struct task *task);

/* The stopped task has been held up since then, or longer. */
void overhead_backdate(struct task *task, uint64_t since_ns);

/* So much of the present stop is a delay that the user asked for, which counts as the program's. */
void overhead_excuse(struct task *task, uint64_t delay_ns);

/* The task has spent that long in the agent, just before its next event. */
static inline void overhead_add(struct task *task, uint64_t spent_ns)
{
	task->overhead.total_ns += spent_ns;
}

/* The thread's clock at a time of stream_now. It never goes back. */
static inline uint64_t overhead_clock_ns(struct task *task, uint64_t time_ns)
{
	struct overhead *overhead = &task->overhead;
	uint64_t ran_until_ns =
		overhead->held_from_ns ? MIN(time_ns, overhead->held_from_ns) : time_ns;

	if (ran_until_ns > overhead->total_ns + overhead->clock_ns)
		overhead->clock_ns = ran_until_ns - overhead->total_ns;
	return overhead->clock_ns;
}

/*
 * The part of each stop, or of each visit to the agent, that no reading of a clock encloses. It is
 * less than the shortest `gap_ns` between two of them, which `least_ns` keeps. That starts at what
 * a quick machine needs, in case the program does much work in every gap.
 */
static inline uint64_t overhead_unseen_ns(uint64_t *least_ns, uint64_t gap_ns)
{
	*least_ns = MIN(*least_ns, gap_ns);
	return *least_ns - *least_ns / 8;
}

#endif
