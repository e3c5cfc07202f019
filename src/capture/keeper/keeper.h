/*
 * The life of the tracer's process. It is a child of the strata that the user started, in a session
 * of its own, so that it outlives any signal to that one and can always leave the tracees unharmed.
 * If some carry our filter, it stays behind for them, silent and holding nothing of the user's.
 */
#ifndef STRATA_KEEPER_KEEPER_H
#define STRATA_KEEPER_KEEPER_H

#include <signal.h>

#include "event.h"

/* The front sends this over the channel for each signal that it gets, and then KEEPER_BELL. */
struct keeper_request {
	int forward; /* A signal for the command, or 0. */
	pid_t sender;
	bool is_fatal; /* It is a reason to stop waiting for the output. */
	bool ends_trace;
	bool dumps;
};

#define KEEPER_BELL SIGUSR2

/* The keeper's one message to the front, when the trace is over. */
struct keeper_report {
	bool has_failed; /* Something could not be traced. */
	bool stays;
	bool was_signalled; /* The trace ended by, or soon after, a fatal signal. */
	bool has_lost_output;
};

/* `gate` is the launched command's, or -1. All signals must be blocked. */
_Noreturn void keeper_run(struct consumer *consumer, int channel, int gate);

/* Whether the process is the keeper, which calls this, or its front. */
bool keeper_is_strata(pid_t pid);

#endif
