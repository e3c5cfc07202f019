/* The stage behind -c: it counts calls, and prints a table at the end. */
#ifndef STRATA_REPORT_SUMMARY_SUMMARY_H
#define STRATA_REPORT_SUMMARY_SUMMARY_H

#include "core/base/writer.h"
#include "event.h"

/* What a column shows, and what rows are sorted by. */
enum measure {
	MEASURE_SHARE,
	MEASURE_TOTAL,
	MEASURE_MIN,
	MEASURE_MAX,
	MEASURE_AVERAGE,
	MEASURE_WALL_TOTAL,
	MEASURE_WALL_MIN,
	MEASURE_WALL_MAX,
	MEASURE_WALL_AVERAGE,
	MEASURE_SELF,
	MEASURE_CALLS,
	MEASURE_ERRORS,
	MEASURE_LAYER,
	MEASURE_NAME,
	MEASURE_NONE,
};

struct measures {
	enum measure items[MEASURE_NONE];
	size_t count;
};

struct summary_options {
	bool layered;            /* One table of total and self time, in place of strace's. */
	bool system_times;       /* Times are call->system_ns, but for the wall measures. */
	bool json;               /* An object for each row. */
	enum measure order;      /* -S */
	struct measures columns; /* -U, or none for the usual ones. */
	uint64_t overhead_ns;    /* -O: taken off each call's time. */
	/* False at the exit of a call that is there only for those inside it. May be NULL. */
	bool (*counts)(const struct event *event);
};

/* It owns the writer's descriptor. */
struct consumer *summary_new(struct summary_options options, struct writer writer);

/* Prints what it has, and starts afresh. */
void summary_turn(struct consumer *self);

#endif
