/*
 * Each thread has a clock that stands still while strata holds the thread up: at a stop, whatever
 * the keeper does meanwhile, and in the agent. Durations are read from it, and timestamps are not.
 *
 * What can't be measured is estimated from below, so a call never looks shorter than it was.
 */
#ifndef STRATA_STREAM_THREAD_CLOCK_H
#define STRATA_STREAM_THREAD_CLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>

struct thread_clock {
	uint64_t overhead_ns;  /* How long the thread has been held up, without its present stop. */
	uint64_t held_from_ns; /* When its present stop began, or 0. */
	uint64_t last_ns;      /* The last reading. */
	bool is_on_detour;     /* Until its next stop, the thread runs only for strata's sake. */
};

/* The reading at a time of stream_now. It never goes back. */
static inline uint64_t thread_clock_read_ns(struct thread_clock *clock, uint64_t time_ns)
{
	uint64_t ran_until_ns = clock->held_from_ns ? MIN(time_ns, clock->held_from_ns) : time_ns;

	if (ran_until_ns > clock->overhead_ns + clock->last_ns)
		clock->last_ns = ran_until_ns - clock->overhead_ns;
	return clock->last_ns;
}

/* The thread was held up for that long without a stop, just before its next event. */
static inline void thread_clock_charge(struct thread_clock *clock, uint64_t spent_ns)
{
	clock->overhead_ns += spent_ns;
}

#endif
