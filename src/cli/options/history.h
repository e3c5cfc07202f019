/*
 * The options that were given, in their order. A later one may undo an earlier one, and that is
 * said or refused here. strace's own options are treated as strace treats them.
 *
 * A list of options is a text with spaces between their letters or long names, such as "t top".
 * Each stands for all the spellings of its option.
 */
#ifndef STRATA_CLI_OPTIONS_HISTORY_H
#define STRATA_CLI_OPTIONS_HISTORY_H

#include "cli/options/options.h"

void history_add(const struct option_spec *spec, struct given given);

/* Whether any of the list was given. */
bool history_has(const char *list);

/* Those that were given and are in the list, or with `is_listed` false are not: "-t and -T". */
size_t history_format(const char *list, bool is_listed, struct buf *out);

#endif
