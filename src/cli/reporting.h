/* --report: states what the reports need, or says what a saved run lacks of it. */
#ifndef STRATA_CLI_REPORTING_H
#define STRATA_CLI_REPORTING_H

#include "cli/needs.h"
#include "core/desc/planner.h"

/* Fills in the reports' own options from the user's, and fails on a conflict. */
void reporting_settle(struct settings *settings);

void reporting_add_needs(const struct settings *settings, struct needs *needs);

/* Fails if a report would have nothing to go on, and warns if it has too little. */
void reporting_check_saved(const struct settings *settings, const struct run_info *saved);

/* `stops` is the set that needs->stops points to. */
void reporting_add_plan_needs(const struct settings *settings, struct plan_needs *needs,
			      struct syscall_set *stops);

#endif
