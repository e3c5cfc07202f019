/* The extension that traces hot calls inside the process. */
#ifndef STRATA_PATCH_FAST_H
#define STRATA_PATCH_FAST_H

#include "capture/ptrace/options.h"
#include "core/desc/planner.h"

/* Why the agent can't be used for this trace, or NULL. It is the value for `agent_refusal`. */
const char *fast_refusal(const struct trace_options *options);

/* Must follow probe_enable. */
void fast_enable(const struct trace_options *options, const struct plan_needs *needs);

#endif
