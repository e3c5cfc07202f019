/*
 * The seam between capturing and showing in a live trace. Every call that the keeper makes into a
 * decoder, a filter, a report or an output passes through here, under a guard (core/base/guard.h).
 */
#ifndef STRATA_CLI_GUARDED_H
#define STRATA_CLI_GUARDED_H

#include "capture/ptrace/options.h"

/*
 * Returns the stage to use in place of `first`, and guards the callbacks in `trace` too. After a
 * failure, the lines that the stages still hold are written out if that can be done.
 */
struct consumer *guarded_stages(struct consumer *first, struct trace_options *trace);

#endif
