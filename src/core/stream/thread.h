/*
 * A thread as the stream knows it, whichever source its events come from. The source owns the
 * record and keeps its ids, ABI and live reader up to date. The stream keeps the open calls.
 */
#ifndef STRATA_STREAM_THREAD_H
#define STRATA_STREAM_THREAD_H

#include <errno.h>
#include <string.h>
#include <sys/types.h>

#include "core/base/buf.h"
#include "core/stream/thread_clock.h"
#include "event.h"

struct thread {
	pid_t pid, tid;
	enum abi abi;
	bool is_shown;    /* Its events are in the stream. */
	bool is_observed; /* It is not traced, so the trace does not wait for its end. */
	bool is_past;     /* The events in hand come from records, and it has moved on since. */
	struct call *innermost; /* Its innermost open call outside the kernel. */
	struct call *current;   /* Its innermost open call of any layer. */
	struct thread_clock clock;
	struct live_reader live_reader;
	bool (*is_stopped)(const struct thread *self); /* NULL if it is never stopped. */
};

/* Whether it stands still at the event in hand, so that its memory and registers belong to it. */
static inline bool thread_is_at_event(const struct thread *thread)
{
	return !thread->is_past && thread->is_stopped && thread->is_stopped(thread);
}

/* Ends a live reader's `ask`: copies the whole answer, or sets *error if it does not fit. */
static inline size_t live_reader_reply(const struct buf *answer, uint8_t *into, size_t size,
				       int *error)
{
	*error = answer->size > size ? E2BIG : 0;
	if (*error || !answer->size)
		return 0;
	memcpy(into, answer->bytes, answer->size);
	return answer->size;
}

#endif
