/*
 * --last: a stage that keeps the newest events, and passes them on only at a dump. The dumps
 * together are one well-formed stream, with an EVENT_LOST wherever events were dropped.
 */
#ifndef STRATA_FILTER_FLIGHT_RECORDER_H
#define STRATA_FILTER_FLIGHT_RECORDER_H

#include "show/decode/style.h"
#include "show/filter/flight/trigger.h"

/* `style` covers the captured data that `next` will want. It is NULL if that only counts calls. */
struct consumer *recorder_new(size_t size, struct trigger *trigger, const struct style *style,
			      struct consumer *next);

/* Dumps, and says which calls are open at `time_ns`. `self` is what recorder_new gave. */
void recorder_dump(struct consumer *self, uint64_t time_ns);

/* Has that done at the next event. A signal handler may call this. */
void recorder_dump_soon(struct consumer *self);

#endif
