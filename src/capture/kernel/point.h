/* Shows a counter's sample as a point call of the event layer. */
#ifndef STRATA_KERNEL_POINT_H
#define STRATA_KERNEL_POINT_H

#include "capture/kernel/perf.h"
#include "core/stream/thread.h"

/* Embed this first in a struct that lasts. */
struct point {
	struct perf_counter counter;
	struct symbol *symbol;
};

/* Completes the counter, whose type, config and `take` are set, and adds it. */
void point_add(struct point *point, const char *name, const char *description);

/* Whether all points take the kernel's stack, and whether the agent may run. Call this first. */
void points_configure(bool with_stacks, bool with_agent);

/* A call to fill in and pass on, or NULL if the sample is the doing of strata's agent. */
struct call *point_call(const struct point *point, const struct perf_sample *sample);
void point_pass(struct thread *thread, struct call *call, uint64_t time_ns);

#endif
