/*
 * The extension that plants breakpoints, for library calls, functions and USDT, and walks stacks.
 */
#ifndef STRATA_PROBE_PROBE_H
#define STRATA_PROBE_PROBE_H

#include "capture/probe/options.h"

struct probe;

/* NULL if nothing is to be probed. */
extern const struct probe_options *probe_options;

void probe_enable(const struct probe_options *options, bool with_stacks);

/* Says, once for each, that what `probe` would show can't be traced. */
void probe_explain(const struct probe *probe, const char *why);

#endif
