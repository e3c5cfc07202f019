/* What the options make of a run's facts, and what they ask for that a saved run lacks. */
#ifndef STRATA_CLI_RUN_INFO_H
#define STRATA_CLI_RUN_INFO_H

#include "cli/settings.h"
#include "core/file/format.h"

struct run_info run_info_of_live(const struct settings *settings);

/* The facts of what the options keep of a saved run. Says where they ask for more than it has. */
struct run_info run_info_of_loaded(const struct settings *settings, const struct run_info *saved);

#endif
