/*
 * The strata that the user started. It is the command's parent and stands in for it: it passes
 * signals on, stops when the command does, and ends as the command did. The keeper does the
 * tracing.
 */
#ifndef STRATA_KEEPER_FRONT_H
#define STRATA_KEEPER_FRONT_H

#include "capture/ptrace/options.h"
#include "event.h"

/* Returns the wait status that strata should end with. */
int front_run(const struct trace_options *options, struct consumer *consumer);

/* After front_run: whether a signal has asked for an end that should not wait for a slow reader. */
bool front_is_in_a_hurry(void);

#endif
