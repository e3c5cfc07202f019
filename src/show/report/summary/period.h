/*
 * The stage behind --interval. It cuts the trace's own time into equal periods, and at the end of
 * each has the tables printed. It must get each event before they do.
 */
#ifndef STRATA_REPORT_SUMMARY_PERIOD_H
#define STRATA_REPORT_SUMMARY_PERIOD_H

#include "core/base/writer.h"
#include "event.h"

struct period_options {
	uint64_t length_ns;
	uint64_t limit_ns; /* The trace ends about then, so no period starts there. Or 0. */
	bool json;
	struct consumer *calls;           /* What writes calls to the same place, or NULL. */
	struct consumer *summary, *tally; /* Either may be NULL. */
};

/* It owns the writer's descriptor, and keeps `options`, which may be filled in later. */
struct consumer *period_new(const struct period_options *options, struct writer writer);

/* For when time passes without events. Returns when the present period ends. */
uint64_t period_advance(struct consumer *self, uint64_t time_ns);

#endif
