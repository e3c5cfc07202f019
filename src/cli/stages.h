/* Wires up the showing wing. */
#ifndef STRATA_CLI_STAGES_H
#define STRATA_CLI_STAGES_H

#include "cli/settings.h"
#include "core/file/format.h"

/*
 * Opens the output files, or fails with a message, and returns the first stage for a run of which
 * `run_info` hold. Sets settings->trace.output_fd. The stages last as long as strata does.
 */
struct consumer *stages_build(struct settings *settings, const struct run_info *run_info);

#endif
