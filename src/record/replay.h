/*
 * The open calls and threads of a run that is being loaded. Whatever it is told, the consumer gets
 * a stream that keeps the rules of event.h: what a damaged file leaves out is made up for or
 * dropped.
 */
#ifndef STRATA_RECORD_REPLAY_H
#define STRATA_RECORD_REPLAY_H

#include "base/map.h"
#include "event.h"

/* All zero but for `consumer` is ready. */
struct replay {
	struct consumer *consumer;
	struct map threads;
	struct replay_thread *recent;
	struct map suspended;         /* By ticket. */
	size_t open_calls, open_size; /* The second is of their evidence. */
	const char *excess; /* What there is more of than any run has, or NULL. Loading must end. */
	struct evidence no_evidence;
};

/* For EVENT_ENTER, takes over event->call. */
void replay_enter(struct replay *replay, struct event *event);

/* The call that this thread's next exit ends, or NULL if its entry was lost. */
struct call *replay_innermost(struct replay *replay, const struct event *event);

/* Counts `size` more bytes of an open call's evidence. */
void replay_hold(struct replay *replay, size_t size);

/* Ends the innermost call, whose outcome has been filled in. */
void replay_exit(struct replay *replay, struct event *event);

void replay_suspend(struct replay *replay, struct event *event, uint64_t ticket,
		    uint64_t overhead_ns);
void replay_resume(struct replay *replay, struct event *event, uint64_t ticket,
		   uint64_t overhead_ns);

/* Any event that has no call, apart from the start and the end. */
void replay_other(struct replay *replay, const struct event *event);

/* Ends all open calls, whose exits may never come. */
void replay_abandon(struct replay *replay, uint64_t time_ns);
void replay_free(struct replay *replay);

#endif
