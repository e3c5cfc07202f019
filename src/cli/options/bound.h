/* The values of --since and --until. */
#ifndef STRATA_CLI_OPTIONS_BOUND_H
#define STRATA_CLI_OPTIONS_BOUND_H

#include "cli/options/values.h"
#include "show/filter/window.h"

/*
 * A duration, or a time as -t, -tt or -ttt prints it. Such a time stands for all that would be
 * printed alike, and `is_end` asks for the last of those. Fails with a message on a mistake.
 */
struct bound bound_parse(struct given given, bool is_end);

#endif
