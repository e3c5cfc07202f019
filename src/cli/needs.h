/*
 * What the consumers of a trace need, beyond what the user selected. Each consumer adds its own to
 * one `struct needs` without changing the settings, and nothing is ever taken out of it. So their
 * order does not matter. The union is then applied to the settings once.
 */
#ifndef STRATA_CLI_NEEDS_H
#define STRATA_CLI_NEEDS_H

#include "cli/settings.h"

/* Each item is a list of names and patterns, as for --func. */
typedef VEC(char *) name_lists;

/* All zero is nothing. */
struct needs {
	/* These count as named, so all system calls are no longer traced by default. */
	unsigned named_layers;
	/* These are traced beside whichever are named, and leave that default alone. */
	unsigned added_layers;
	struct syscall_set syscalls;
	name_lists lib, func, usdt;
	uint64_t signals; /* Those that must pass every filter. */

	bool follows;
	bool allocation_sites;
	unsigned stacks; /* As in struct trace_options. */
	bool shows_stacks;
	bool fd_paths;
	unsigned fd_details;
	uint32_t string_limit;
	bool whole_lines; /* A call is not shown until it is over. */
};

/* Adds a copy of `list`, unless it is NULL. */
void needs_add_names(name_lists *lists, const char *list);

/* Widens the settings to meet `needs`, gives layers their defaults, and empties `needs`. */
void needs_apply(struct needs *needs, struct settings *settings);

#endif
