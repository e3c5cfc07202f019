/* Builds the chain of stages that shows a trace. Live and loaded runs have the same chain. */
#ifndef STRATA_CLI_STAGES_H
#define STRATA_CLI_STAGES_H

#include "cli/settings.h"
#include "core/desc/planner.h"
#include "core/file/format.h"

/*
 * Opens the output files, or fails with a message, and returns the first stage for the run that
 * `run_info` describes. Sets settings->trace.output_fd. The stages last as long as strata does.
 */
struct consumer *stages_build(struct settings *settings, const struct run_info *run_info);

/* Adds what the format, --save and -P read. `stops` is the set that needs->stops points to. */
void stages_add_plan_needs(const struct settings *settings, struct plan_needs *needs,
			   struct syscall_set *stops);

#endif
