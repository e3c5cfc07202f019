/* --list: what can be traced in a file or in running processes. */
#ifndef STRATA_CLI_LIST_H
#define STRATA_CLI_LIST_H

#include "cli/settings.h"

/* Prints to stdout or to -o, and returns the exit status. */
int list_run(const struct settings *settings);

/*
 * Visits the names of a layer that begin with `start`, as a SET would spell them, and maybe others.
 * Functions and probes are those of the command of `trace` and its libraries, or of its processes.
 */
void list_visit(enum layer layer, const struct trace_options *trace, const char *start,
		void (*visit)(const char *name));

#endif
