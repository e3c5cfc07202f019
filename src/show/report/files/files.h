/* What the report `files` gathers, for print.c to print. */
#ifndef STRATA_REPORT_FILES_FILES_H
#define STRATA_REPORT_FILES_FILES_H

#include "show/report/failures.h"
#include "show/report/files/searches.h"
#include "show/report/report.h"

enum file_use {
	USE_EXAMINED = 1 << 0, /* Some call found it. */
	USE_OPENED = 1 << 1,
	USE_READ = 1 << 2,
	USE_LISTED = 1 << 3,
	USE_WRITTEN = 1 << 4,
	USE_CREATED = 1 << 5,
	USE_MAYBE_CREATED = 1 << 6, /* By O_CREAT, with nothing to tell whether it was there. */
	USE_TRUNCATED = 1 << 7,
	USE_CHANGED = 1 << 8, /* Its mode, owner, times or attributes. */
	USE_REMOVED = 1 << 9,
	USE_REPLACED = 1 << 10, /* Another was renamed to it. */
	USE_EXECUTED = 1 << 11,
	USE_MAPPED = 1 << 12,
	USE_MAPPED_TO_WRITE = 1 << 13,
	USE_FOLLOWED = 1 << 14,    /* A symbolic link that some path went through. */
	USE_TRAVERSED = 1 << 15,   /* A folder that was left by "..", or got a new file. */
	USE_INTERPRETED = 1 << 16, /* The kernel loaded it to run another file. */
};

struct used_file {
	char *path;
	unsigned uses;
	enum { PRESENCE_UNKNOWN, PRESENCE_ABSENT, PRESENCE_THERE } presence;
	uint64_t opens, runs, read_bytes, written_bytes, time_ns;
	uint64_t mapped_bytes;  /* Of its largest mapping. */
	const char *renamed_to; /* Most lately, or NULL. */
	const char *link_text;  /* When it was last followed, or NULL. */
	failure_list failures;
};

struct file_uses {
	struct intern paths;
	VEC(struct used_file *) files; /* By the number of the path. */
	struct searches searches;
};

void file_uses_print(struct file_uses *uses, struct answer *answer);

extern const struct report_kind files_report;

#endif
