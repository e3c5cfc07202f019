/* A range of addresses, from `start` up to but not including `end`. */
#ifndef STRATA_RANGE_H
#define STRATA_RANGE_H

#include <stdbool.h>
#include <stdint.h>

struct range {
	uint64_t start, end;
};

/* A size that would wrap around reaches to the end of the address space. */
static inline struct range range_of(uint64_t start, uint64_t size)
{
	return (struct range){ start, start + size < start ? UINT64_MAX : start + size };
}

static inline bool range_holds(struct range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

static inline bool range_overlaps(struct range one, struct range other)
{
	return one.start < other.end && other.start < one.end;
}

#endif
