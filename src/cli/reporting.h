/* --report: turns on what the reports need, or says what a saved run lacks of it. */
#ifndef STRATA_CLI_REPORTING_H
#define STRATA_CLI_REPORTING_H

#include "cli/settings.h"

/* Once the options are read, and before layers get their defaults. Fails on a conflict. */
void reporting_settle(struct settings *settings);

/* Fails if a report would have nothing to go on, and warns if it has too little. */
void reporting_check_saved(const struct settings *settings, const struct run_info *saved);

/* Adds the system calls that must stop to `syscalls`. Returns the functions that must, or NULL. */
struct nameset *reporting_add_stops(const struct settings *settings, struct syscall_set *syscalls);

#endif
