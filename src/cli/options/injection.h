/* The values of -e inject and -e fault. */
#ifndef STRATA_CLI_OPTIONS_INJECTION_H
#define STRATA_CLI_OPTIONS_INJECTION_H

#include "capture/ptrace/options.h"
#include "cli/options/values.h"

/* Fails with a message on a mistake. A fault with no error named gives ENOSYS. */
struct injection injection_parse(struct given given, bool is_fault);

#endif
