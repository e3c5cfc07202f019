/*
 * The agent reads the processor's counter. Two readings of both clocks give the rate.
 *
 * The counter may run on through a suspend, or start again after it. The rate is never measured
 * across such a jump, and the records from just before it are moved to the counter's new range.
 */
#ifndef STRATA_PATCH_SCALE_H
#define STRATA_PATCH_SCALE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>

extern struct scale {
	uint64_t first_ticks, first_ns; /* The reading from which the rate is measured. */
	uint64_t ticks, ns;             /* The latest reading: no later record is passed on. */
	uint64_t ns_per_tick;           /* With 32 bits after the point. */
	struct {
		uint64_t from, span; /* The ticks that records from before it may have. */
		uint64_t shift, until_ns;
	} jump;
} scale;

void scale_update(void);

/*
 * The counter that the agent reads, once all that comes before is done. Each machine has its own.
 */
uint64_t ticks_now(void);

/* Whether that counter has a steady rate, and is the same on all processors. */
bool ticks_are_trusted(void);

static inline uint64_t scale_length_ns(uint64_t ticks)
{
	return (__uint128_t)ticks * scale.ns_per_tick >> 32;
}

/* A record's ticks, as they compare with scale.ticks. */
static inline uint64_t scale_mend(uint64_t ticks)
{
	return ticks - scale.jump.from < scale.jump.span ? ticks + scale.jump.shift : ticks;
}

/* The stream's time so many ticks before a reading. */
static inline uint64_t scale_ns_before(const struct scale *reading, uint64_t ticks_ago)
{
	uint64_t ago_ns = (__uint128_t)ticks_ago * reading->ns_per_tick >> 32;

	return reading->ns - MIN(ago_ns, reading->ns);
}

/* The stream's time for a record's ticks, which is no later than the latest reading. */
static inline uint64_t scale_ns_of(uint64_t ticks)
{
	return scale_ns_before(&scale, scale.ticks - MIN(scale_mend(ticks), scale.ticks));
}

#endif
