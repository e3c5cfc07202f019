/*
 * Takes each stop off its thread's clock (core/stream/thread_clock.h). A stop begins before the
 * keeper sees it, so its start is estimated, always on the late side.
 */
#ifndef STRATA_PTRACE_OVERHEAD_H
#define STRATA_PTRACE_OVERHEAD_H

#include <sys/param.h>

#include "capture/ptrace/task.h"

/* These two follow the setting of task->stopped_ns and task->resumed_ns. */
void overhead_task_stopped(struct task *task);
void overhead_task_resumed(struct task *task);

/* The stopped task has been held up since then, or longer. */
void overhead_backdate(struct task *task, uint64_t since_ns);

/* So much of the present stop is a delay that the user asked for, which counts as the program's. */
void overhead_excuse(struct task *task, uint64_t delay_ns);

/*
 * The part of each stop, or of each agent call, that no reading of a clock encloses. It is less
 * than the shortest `gap_ns` between two of them, which `least_ns` keeps. That starts at what a
 * quick machine needs, in case the program does much work in every gap.
 */
static inline uint64_t overhead_unseen_ns(uint64_t *least_ns, uint64_t gap_ns)
{
	*least_ns = MIN(*least_ns, gap_ns);
	return *least_ns - *least_ns / 8;
}

#endif
