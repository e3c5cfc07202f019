/* The running kernel's version, for the few features that can't be tried out. */
#ifndef STRATA_BASE_LINUX_H
#define STRATA_BASE_LINUX_H

#include <stdbool.h>

bool linux_is_at_least(long major, long minor);

#endif
