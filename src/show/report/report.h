/*
 * A report answers one question about a run. It says what it needs traced, is shown each event with
 * what is known of its process, and prints its answer at the end. To add one, write its file and
 * add its row in reports.c.
 *
 * A loaded run may have calls that a report did not ask for, and so may a run with several reports.
 */
#ifndef STRATA_REPORT_REPORT_H
#define STRATA_REPORT_REPORT_H

#include "core/file/format.h"
#include "show/report/answer.h"
#include "show/report/model/processes.h"

struct report_needs {
	const char *syscalls;   /* A SET as for -e trace, or NULL. */
	const char *optional;   /* A SET that is traced too, but that a saved run may lack. */
	const char *lib, *func; /* Names and patterns as for --lib and --func, or NULL. */
	const char *stops; /* A SET of calls at which it asks more than a ring holds, or NULL. */
	/*
	 * It reads its functions by their built-in prototypes, and more of them than a ring holds.
	 */
	bool follows_results;
	bool folders; /* Working folders alone: adds -y. Name chdir and fchdir among the calls. */
	bool descriptors; /* Descriptors and folders: adds their calls, and -y. */
	/* The allocator's calls, and ATTRIBUTE_ALLOCATION_SITE for blocks and descriptors. */
	bool allocation_sites;
	bool follows;          /* -f */
	unsigned fd_details;   /* -yy: which fd_details. It costs a stop for each call on one. */
	unsigned stacks;       /* 1 for -k, 2 for -kk. */
	uint32_t string_limit; /* -s, at least. */
	bool is_live;          /* It can't be had from a saved run. */
};

/* Embed this first in a report's own struct. */
struct report {
	void (*take)(struct report *self, struct event_context *context);
	/* After EVENT_END, once all open files have been dropped. */
	void (*print)(struct report *self, struct answer *answer);
	/* The last descriptor of `file` is gone, and its notes with it. May be NULL. */
	void (*drop)(struct report *self, struct open_file *file);

	/* The stage sets these before the first event. */
	unsigned slot; /* Which of the `notes` of processes, threads and files are this one's. */
	const struct run_info *run_info;
	bool is_loaded;
	bool lacks_calls;  /* Some of its optional calls were not saved. */
	bool wants_stacks; /* -k */
};

struct report_kind {
	const char *name;
	struct report_needs needs;
	struct report *(*create)(void);
};

#endif
