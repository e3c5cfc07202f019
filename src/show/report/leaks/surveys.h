/*
 * io_uring opens and closes descriptors with no system call to show for it. So for a process that
 * uses it, what /proc lists at the end is compared with what it listed at the start.
 */
#ifndef STRATA_REPORT_LEAKS_SURVEYS_H
#define STRATA_REPORT_LEAKS_SURVEYS_H

#include "show/report/model/processes.h"

/* The calls that it needs beyond those of descriptors, as a SET. */
#define SURVEY_CALLS "exit,exit_group,io_uring_enter"

struct survey {
	bool is_known;
	struct map paths; /* By descriptor. */
};

/* All zero is empty. */
struct surveys {
	struct survey first, last;
	int last_signal; /* If `last` was taken at one, which may not have been fatal. */
	bool uses_ring;
};

/* Call this for each event of the process. */
void surveys_take(struct surveys *surveys, struct event_context *context);
void surveys_free(struct surveys *surveys);

/* Whether `fd` is open on `path` in the survey. */
bool survey_has(const struct survey *survey, int fd, const char *path);

#endif
