/*
 * Names the options that were given and have no effect beside the others. They are only warned of,
 * since the run still does all else that was asked. What can't be done is in cli/conflicts.h.
 */
#ifndef STRATA_CLI_UNHEEDED_H
#define STRATA_CLI_UNHEEDED_H

#include "cli/settings.h"

/* Once the settings are complete. */
void unheeded_tell(const struct settings *settings);

#endif
