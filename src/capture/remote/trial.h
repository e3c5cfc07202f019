/*
 * A command inherits the seccomp filters that strata itself runs under, as in a container. The
 * kernel lets nobody under a filter read one. But a child of strata's has the very same filters,
 * so it can try a call out, and die of it in the tracee's place.
 */
#ifndef STRATA_REMOTE_TRIAL_H
#define STRATA_REMOTE_TRIAL_H

#include <stdbool.h>
#include <stdint.h>

#include "abi.h"

/* Whether strata's own filters let that native call through. */
bool trial_passes(uint64_t number, const uint64_t args[SYSCALL_ARGUMENTS]);

#endif
