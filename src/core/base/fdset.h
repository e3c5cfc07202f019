/*
 * A set of descriptors, as a user writes one: a few numbers, or all but those. All zero is empty.
 */
#ifndef STRATA_BASE_FDSET_H
#define STRATA_BASE_FDSET_H

#include <stdbool.h>

#include "core/base/alloc.h"

struct fdset {
	VEC(int) listed;
	bool is_negated;
};

static inline bool fdset_is_empty(const struct fdset *set)
{
	return !set->listed.count && !set->is_negated;
}

static inline bool fdset_has(const struct fdset *set, int fd)
{
	VEC_FOR_EACH (listed, &set->listed)
		if (*listed == fd)
			return !set->is_negated;
	return set->is_negated && fd >= 0;
}

#endif
