/*
 * Merges sources of records into one sequence, in the order of time.
 *
 * Each source has its own records in order. The source with the oldest record is told how far it
 * may go before another's turn comes, so one busy source pays for the merge once, and not once for
 * each record. Times may be in any unit that all the sources of a merge share.
 */
#ifndef STRATA_STREAM_MERGE_H
#define STRATA_STREAM_MERGE_H

#include <stdbool.h>
#include <stdint.h>

#include "core/base/alloc.h"

#define NO_RECORD UINT64_MAX

struct source {
	/* When its oldest record was made, or NO_RECORD. */
	uint64_t (*next_time)(void *context);
	/*
	 * Passes that record on to the stream, and may go on with those that were made up to
	 * `last_time`. Returns how many it used up.
	 */
	size_t (*take)(void *context, uint64_t last_time);
};

struct merge_input {
	const struct source *source;
	void *context;
	uint64_t time; /* Of its oldest record. */
};

/* All zero is a merge without sources. */
struct merge {
	VEC(struct merge_input) inputs;
	bool is_heap; /* Their times are known, and the earliest is first. */
};

static inline void merge_join(struct merge *merge, const struct source *source, void *context)
{
	VEC_PUSH(&merge->inputs, (struct merge_input){ source, context, 0 });
	merge->is_heap = false;
}

/* Has every source asked anew for its oldest record, since more may have come. */
static inline void merge_refresh(struct merge *merge)
{
	merge->is_heap = false;
}

/* When the oldest record of all was made, or NO_RECORD. */
uint64_t merge_next_time(struct merge *merge);

/* Has the sources pass on their records up to `last_time`. Returns how many there were. */
size_t merge_run(struct merge *merge, uint64_t last_time);

#endif
