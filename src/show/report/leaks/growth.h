/*
 * How much each origin's holdings grew in the second half of a trace. A cache stops growing once it
 * is full, and a leak does not. Time is counted in changes, so an idle period does not move the
 * half.
 */
#ifndef STRATA_REPORT_LEAKS_GROWTH_H
#define STRATA_REPORT_LEAKS_GROWTH_H

#include <stdint.h>

#include "core/base/alloc.h"

enum { SNAPSHOTS_MAX = 32 };

typedef VEC(uint64_t) levels; /* Bytes, by origin. */

/* All zero is empty. */
struct growth {
	levels now;
	/*
	 * Snapshot N was taken after N << shift changes. When they run out, every other one goes.
	 */
	levels snapshots[SNAPSHOTS_MAX];
	unsigned shift;
	uint64_t changes;
};

/* What is given back is added as its negative, modulo 2^64. */
void growth_add(struct growth *growth, uint32_t origin, uint64_t bytes);

/* How far the origin is above the most that it was seen to hold in the first half. */
uint64_t growth_of(const struct growth *growth, uint32_t origin);
void growth_free(struct growth *growth);

#endif
