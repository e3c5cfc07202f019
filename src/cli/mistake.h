/* Shows a mistake in an option's text, with a caret under it. */
#ifndef STRATA_CLI_MISTAKE_H
#define STRATA_CLI_MISTAKE_H

#include "cli/options/values.h"
#include "show/query/condition.h"

/* Does nothing if there is none. It frees the message, whose second line goes under the caret. */
void mistake_show(struct given given, struct mistake mistake, bool is_fatal);

#endif
