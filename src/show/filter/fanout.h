/* A stage that hands each event to several others, in the order they were added. */
#ifndef STRATA_FILTER_FANOUT_H
#define STRATA_FILTER_FANOUT_H

#include "core/base/alloc.h"
#include "event.h"

/* All zero is empty. A stage that holds nothing back may leave its `flush` NULL. */
struct fanout {
	struct consumer consumer;
	VEC(struct consumer *) stages;
};

void fanout_add(struct fanout *fanout, struct consumer *stage);

/* The consumer that feeds all that were added. It has a `flush`. */
struct consumer *fanout_consumer(struct fanout *fanout);

#endif
