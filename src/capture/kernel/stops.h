/*
 * Tells the events of strata's own stops from the program's.
 *
 * A thread that stops sends the keeper SIGCHLD. A counter that the user does not see marks that
 * moment, and from then until the thread is resumed, all that it does is ours, remote calls
 * included. The few events on the way to that signal are known by their fields.
 */
#ifndef STRATA_KERNEL_STOPS_H
#define STRATA_KERNEL_STOPS_H

#include "capture/kernel/format.h"
#include "capture/kernel/perf.h"

/* The offsets of a tracepoint's telling fields, or 0. */
struct stop_signs {
	size_t comm, call_site;
	size_t next_comm, prev_state;
	bool is_signal;
};

/* Adds that counter, once, if tracefs has what it takes. */
void stops_watch(void);

/* Also sets a task's yielded_ns, just ahead of each switch that only makes way for the keeper. */
void stops_watch_switches(void);

struct stop_signs stops_signs_of(const struct event_format *format, const char *name);

/* Whether the sample leads up to a stop, or tells of the keeper. See also merge_thread_at. */
bool stops_caused(const struct stop_signs *signs, const struct perf_sample *sample);

#endif
