/*
 * The first stage. It asks for what later stages need to know around an event, the time zone, the
 * stack and the thread's name, while the thread is still stopped and before any filter drops or
 * delays the event.
 */
#ifndef STRATA_FORMAT_CONTEXT_H
#define STRATA_FORMAT_CONTEXT_H

#include "core/base/units.h"
#include "event.h"

enum { THREAD_NAME_SIZE = 16, CONTEXT_THREADS = 4096 };

/* It outlasts its thread, for events that are delayed, until another thread needs its place. */
struct thread_name {
	int32_t tid;
	uint32_t calls;
	char text[THREAD_NAME_SIZE];
};

struct context {
	struct consumer consumer;
	struct consumer *next;
	bool wants_stacks, wants_names;
	uint64_t start_wall_ns;
	int32_t utc_offset;                        /* Seconds east of UTC, now. */
	uint64_t zone_due_ns;                      /* When to ask for it again. */
	struct thread_name names[CONTEXT_THREADS]; /* By the low bits of the tid. */
	uint64_t prctls[ABI_COUNT]; /* The number of the call that renames a thread. */
};

/* Set `next` and `wants_names` before it takes an event. */
struct context *context_new(bool wants_stacks);

/* The latest that was found. Untrusted; NULL if there is none. */
const char *context_thread_name(const struct context *context, int32_t tid);

#endif
