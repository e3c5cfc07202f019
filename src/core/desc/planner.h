/*
 * Derives capture plans from descriptions. A plan is for the native ABI of the machine that strata
 * is built for. It copies at least what the decoder will ask for, or else it declines the call,
 * which then takes a stop.
 */
#ifndef STRATA_DESC_PLANNER_H
#define STRATA_DESC_PLANNER_H

#include "core/base/nameset.h"
#include "core/desc/syscalls.h"
#include "event.h"
#include "plan.h"

/* What will be done with the calls. */
struct plan_needs {
	bool data; /* Arguments are shown or saved. If not, only names, results and times count. */
	bool verbose;
	bool fd_paths;
	bool fd_details; /* They go with the paths. */
	bool stacks;     /* At each entry. */
	/* A call that makes a descriptor must stop at its exit, for its stack. */
	bool allocation_sites;
	uint32_t string_limit;
	const struct syscall_set *stops; /* More is wanted of these than a plan copies. Or NULL. */
	struct nameset *symbol_stops;    /* Likewise. */
};

/* The caller frees the plan. NULL if every call would be declined. */
struct plan *plan_for_syscall(const struct plan_needs *needs, uint64_t number);
struct plan *plan_for_symbol(const struct plan_needs *needs, const struct symbol *symbol);

#endif
