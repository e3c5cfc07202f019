/*
 * --report=time: where the wall time went. time.c keeps the accounts, and print.c shows them.
 *
 * Each moment of the run is shared out equally among the threads of the first rank that has any
 * (see causes.h). So the shares add up to the wall time, and a parent gets none while its child
 * works. Beside its share, each item has the plain time that threads spent on it.
 */
#ifndef STRATA_REPORT_TIME_TIME_H
#define STRATA_REPORT_TIME_TIME_H

#include "core/event/attributes.h"
#include "show/report/report.h"
#include "show/report/time/causes.h"

struct time_item {
	enum cause_kind kind;
	const char *what;
	uint64_t time_ns, share_ns, calls;
};

/* A process for as long as it runs one program. What it does before its first exec is included. */
struct stint {
	int32_t pid, parent_pid;
	const char *program;
	bool has_execed;
	unsigned threads; /* All that it ever had. */
	uint64_t start_ns, end_ns, share_ns, thread_ns;
	struct schedule_attribute schedule;
	struct map items;             /* Of struct time_item, until it ends. */
	VEC(struct time_item) ranked; /* From then on. */
};

struct slow_call {
	uint64_t time_ns;
	int32_t tid;
	const struct stint *stint;
	char *text; /* Safe to show. */
};

enum { SLOW_CALLS_KEPT = 32 };

struct time_accounts {
	VEC(struct stint *) stints;
	struct slow_call slowest[SLOW_CALLS_KEPT]; /* In order. Those not in use are zero. */
	uint64_t wall_ns, processes, execs;
	bool has_schedules;
};

extern const struct report_kind time_report;

void time_print(struct time_accounts *accounts, struct answer *answer);

#endif
