/*
 * The way from a ring straight into a saved file, for calls that are already over when the tracer
 * learns of them, as most on the fast path are. Neither side needs to keep track of such a call, so
 * its entry and exit come bare: without a struct call.
 */
#ifndef STRATA_SHORTCUT_H
#define STRATA_SHORTCUT_H

#include "event.h"

/* What the calls from one site, at one depth of the stack, have in common. */
struct bare_call {
	const struct symbol *symbol;
	uint64_t ip, sp;
	uint32_t known_regs; /* A bit for each of struct call's that an entry has. */
};

/* What it points to lasts only while it is passed on. */
struct bare_event {
	const struct bare_call *call;
	struct bare_event *entry; /* Of an exit. NULL if this is an entry. */
	const uint64_t *words;    /* The known registers in order, or the results. */
	const struct chunk *chunks;
	uint32_t chunk_count;
	uint64_t time_ns;
	/*
	 * The stream is told how long strata held the thread up since its last event. It leaves the
	 * whole of that time in an entry, and in an exit the part since the entry.
	 */
	uint64_t overhead_ns;
};

/* Events of one thread, among which each entry has its exit. */
struct bare_run {
	int32_t pid, tid;
	struct bare_event *events;
	size_t count;
};

/* Whether a function's calls may take the shortcut. */
enum admission { ADMIT_NEVER, ADMIT_ALWAYS, ADMIT_WITH_ERRNO };

struct shortcut {
	enum admission (*admission_of)(const struct symbol *symbol);
	void (*take)(struct consumer *consumer, const struct bare_run *run);
	struct consumer *consumer;
	const uint64_t *closes_ns; /* From then on, an ordinary event has to come first. */
};

#endif
