/*
 * The flight recorder's memory: moments in the order of time, and a count of those dropped between
 * each two.
 *
 * Moments are dropped in groups, such as a call's entry and exit or a thread's first and last
 * event, so whatever is left is well nested. A group can go only once it has ended, and not at all
 * if a part of it was dumped. Only groups that can go count toward the size.
 */
#ifndef STRATA_FILTER_FLIGHT_TIMELINE_H
#define STRATA_FILTER_FLIGHT_TIMELINE_H

#include "show/filter/flight/moment.h"

/* The oldest group goes first, unless its kind has no more than its share, or no other group. */
enum rarity { RARITY_COMMON, RARITY_SIGNAL, RARITY_FAMILY, RARITY_COUNT };

/* All zero but for `size` is empty. */
struct timeline {
	size_t size, used;
	struct moment *first, *last;
	uint64_t dropped_after; /* Since `last`. */
	struct queue {
		struct moment *oldest, *newest; /* The last moment of each group. */
		size_t used;
	} queues[RARITY_COUNT];
};

void timeline_add(struct timeline *timeline, struct moment *moment);

/* `last` was just added, and leads by `earlier` to the rest of its group. */
void timeline_end_group(struct timeline *timeline, struct moment *last, enum rarity rarity);

/* The same, for a group that is never dropped. */
static inline void timeline_end_kept_group(struct moment *last)
{
	last->ends_group = true;
}

/* Hands each moment to `play`, and frees the groups that have ended. */
void timeline_drain(struct timeline *timeline, void (*play)(void *context, struct moment *moment),
		    void *context);

#endif
