/*
 * A shortcut beside the stream of events, for calls that are already over when the tracer learns
 * of them, as most on the fast path are. Neither side needs to keep track of such a call, so its
 * entry and exit come bare: without a struct call.
 */
#ifndef STRATA_SHORTCUT_H
#define STRATA_SHORTCUT_H

#include "event.h"

/* What it points to lasts only while it is passed on. */
struct bare_event {
	enum event_type type; /* EVENT_ENTER or EVENT_EXIT. */
	int32_t pid, tid;
	uint64_t time_ns;
	const struct symbol *symbol;
	const struct chunk *chunks;
	uint32_t chunk_count;

	/* Of an entry: */
	uint64_t ip, sp;
	uint32_t known_regs;  /* A bit for each of struct call's that is in `regs`. */
	const uint64_t *regs; /* Just those, in order. */

	/* Of an exit: */
	const uint64_t *results;
	uint64_t overhead_ns; /* How much of the time since its entry was strata's. */
};

/* Whether a function's calls may take the shortcut. */
enum admission { ADMIT_NEVER, ADMIT_ALWAYS, ADMIT_WITH_ERRNO };

struct shortcut {
	enum admission (*admission_of)(const struct symbol *symbol);
	void (*take)(struct consumer *consumer, const struct bare_event *event);
	struct consumer *consumer;
	const uint64_t *closes_ns; /* From then on, an ordinary event has to come first. */
};

#endif
