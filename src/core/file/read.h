/*
 * The open calls and threads of a run that is being loaded. Whatever the file says, the consumer
 * gets a stream that keeps the rules of event.h. An event that a damaged file lacks is made up, or
 * the events that depend on it are dropped.
 */
#ifndef STRATA_FILE_READ_H
#define STRATA_FILE_READ_H

#include "core/base/map.h"
#include "event.h"

/* To start, set `consumer` and leave the rest zero. */
struct run_reader {
	struct consumer *consumer;
	struct map threads;
	struct run_reader_thread *recent;
	struct map suspended;         /* By ticket. */
	size_t open_calls, open_size; /* The second is of their captured data. */
	const char *excess; /* What there is more of than any run has, or NULL. Loading must end. */
	struct captured no_captured;
};

/* For EVENT_ENTER, takes over event->call. */
void run_reader_enter(struct run_reader *run_reader, struct event *event);

/* The call that this thread's next exit ends, or NULL if its entry was lost. */
struct call *run_reader_innermost(struct run_reader *run_reader, const struct event *event);

/* Counts `size` more bytes of an open call's captured data. */
void run_reader_hold(struct run_reader *run_reader, size_t size);

/* Ends the innermost call, whose outcome has been filled in. */
void run_reader_exit(struct run_reader *run_reader, struct event *event);

void run_reader_suspend(struct run_reader *run_reader, struct event *event, uint64_t ticket,
			uint64_t overhead_ns);
void run_reader_resume(struct run_reader *run_reader, struct event *event, uint64_t ticket,
		       uint64_t overhead_ns);

/* Any event that has no call, apart from the start and the end. */
void run_reader_other(struct run_reader *run_reader, const struct event *event);

/* Ends all open calls, whose exits may never come. */
void run_reader_abandon(struct run_reader *run_reader, uint64_t time_ns);
void run_reader_free(struct run_reader *run_reader);

#endif
