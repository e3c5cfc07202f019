/* The threads that are being traced, with the names that the context stage found for them. */
#ifndef STRATA_EXPORT_ROSTER_H
#define STRATA_EXPORT_ROSTER_H

#include "core/base/map.h"
#include "event.h"
#include "show/format/context.h"

struct member {
	int32_t pid, tid;
	/* Untrusted, and "" if not known. A process is named after its first thread. */
	char name[THREAD_NAME_SIZE], process_name[THREAD_NAME_SIZE];
	bool is_renamed;        /* By the latest event. */
	struct call *innermost; /* Or NULL. */
	uint64_t notes[3];      /* Zero at first, for the roster's owner. */
};

/* Set `context`, and leave the rest zero. */
struct roster {
	const struct context *context;
	struct map members;
	struct member outsider; /* One that has just left, or none at all. */
};

/* Give it every event. Returns the event's thread, which is good until the next event. */
struct member *roster_take(struct roster *roster, const struct event *event);

#endif
