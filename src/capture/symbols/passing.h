/* The part of the conventions that is one machine's, and what convention.c lends it. */
#ifndef STRATA_SYMBOLS_PASSING_H
#define STRATA_SYMBOLS_PASSING_H

#include "capture/symbols/convention.h"

/* The registers that values may take, in order. */
struct bank {
	unsigned integers[16];
	unsigned integer_count, vector_count;
};

extern const struct bank PASSING_C_ARGUMENTS, PASSING_C_RESULTS, PASSING_GO;

/* Whether the shape is not enough to tell how it is passed. */
bool passing_is_unclear(const struct convention *convention, const struct shape *shape);
struct location passing_c_argument(struct convention *convention, const struct shape *shape);
struct location passing_c_result(struct convention *convention, const struct shape *shape);

/* A result for which the caller gives room. */
struct location passing_result_in_memory(struct convention *convention);

/* convention.c */

#define LOCATION_NOT_KNOWN ((struct location){ .kind = LOCATION_UNKNOWN })

struct location convention_lose_track(struct convention *convention);
bool shape_has_leaf(const struct shape *shape, enum leaf_kind kind);

/* The next argument is a pointer to the value. */
struct location convention_by_reference(struct convention *convention);
struct location convention_on_stack(const struct convention *convention, struct allotment *used,
				    uint64_t size, uint64_t alignment);

/* A value takes registers for all its leaves, or none. False if there are too few. */
bool convention_in_registers(const struct bank *bank, struct allotment *used,
			     const struct leaf *leaves, unsigned count, uint64_t size,
			     struct location *location);

#endif
