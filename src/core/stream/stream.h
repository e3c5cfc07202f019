/*
 * The producing end of the stream of events. It owns the trace's clock, the order of events, the
 * nesting of each thread's calls, and the moments at which the consumer is flushed.
 *
 * It knows a thread only as a struct thread, so anything can feed it. No event is dated earlier
 * than the one before it.
 */
#ifndef STRATA_STREAM_STREAM_H
#define STRATA_STREAM_STREAM_H

#include "core/base/units.h"
#include "core/stream/merge.h"
#include "core/stream/thread.h"
#include "shortcut.h"

struct stream_setup {
	struct consumer *consumer;
	const struct shortcut *shortcut; /* NULL if the consumer has none. */
	bool shares_output;              /* See stream_is_shared. */
	bool follows;                    /* These two are for EVENT_START. */
	uint32_t roots;
};

/*
 * Whether the program is likely to write where the trace goes. Ask before descriptors are closed.
 */
bool stream_is_shared(int output_fd);

void stream_start(const struct stream_setup *setup);
void stream_end(void);

/* Nanoseconds since the start, without the time for which the machine has been suspended. */
uint64_t stream_now(void);

/* The same for a reading of CLOCK_MONOTONIC. */
uint64_t stream_time_of(uint64_t monotonic_ns);

/*
 * Events are dated later by the time for which the machine has been suspended, so that they keep up
 * with the wall clock. This looks that time up, and returns it.
 */
uint64_t stream_note_suspend(void);

/* The present as events are dated, and a time that no later event will come before. */
uint64_t stream_mark(void);

/* Adds the thread to the stream, or takes it out with `last` as its last event. */
void stream_show(struct thread *thread, struct event attach);
void stream_hide(struct thread *thread, struct event last);
void stream_forget(struct thread *thread); /* With no last event. */

/* Observed threads are not counted. */
size_t stream_shown_count(void);

/* These two fill in who and when, and pass the event on if the thread is shown. */
void stream_emit(struct thread *thread, struct event event);
void stream_lose(struct thread *thread, uint64_t count, const char *reason);

/*
 * These are for a shown thread. What a consumer misses in the call's captured data is asked of the
 * thread's live reader, unless the call has been given one of its own for this event. stream_move
 * takes EVENT_SUSPEND or EVENT_RESUME, and stream_exit also releases the call.
 */
void stream_enter(struct thread *thread, struct call *call, uint64_t time_ns);
void stream_move(struct thread *thread, struct call *call, enum event_type type, uint64_t time_ns);
void stream_exit(struct thread *thread, struct call *call, enum call_end end, uint64_t time_ns);

/*
 * Adds a source of the kernel's records, whose times are those of stream_now. Ahead of each event,
 * such sources pass on their earlier records. The calls in these nest in thread->current, and those
 * that are still open at the thread's next other call are ended then.
 */
void stream_add_source(const struct source *source, void *context);

/*
 * Records are taken from those sources only up to the horizon, since a later one might belong
 * inside a call that the stream has not heard of yet. Likewise, no producer may pass on a recorded
 * call from beyond the horizon. It is 0 while there are no such sources.
 */
uint64_t stream_horizon_ns(void);

/* Moves the horizon to the present. The sources are to look for new records after this. */
void stream_advance_horizon(void);

/* Has the sources pass on their records up to that time, or up to the horizon if that is sooner. */
void stream_catch_up(uint64_t time_ns);

/* Whether the sources know of any record that they have yet to pass on. */
bool stream_has_records_due(void);

/* stream_bare may be used only if stream_has_shortcut. See struct bare_run. */
bool stream_has_shortcut(void);
void stream_bare(struct thread *thread, struct bare_event *events, size_t count);

/* Whether something has been emitted since the last flush. */
bool stream_is_dirty(void);
void stream_flush(void);

/*
 * A consumer may put off flushes that come in quick succession, so it gets one more once the
 * program has fallen quiet. Returns how long until this should be called again.
 */
uint64_t stream_settle(void);

/* Keeps the trace's lines and the program's in order where they share a file. */
void stream_before_resume(void);

#endif
