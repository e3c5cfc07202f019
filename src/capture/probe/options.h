/* Which library calls and functions to trace. */
#ifndef STRATA_PROBE_OPTIONS_H
#define STRATA_PROBE_OPTIONS_H

#include <stdbool.h>

#include "core/base/nameset.h"

/* A set that was not given is NULL. */
struct probe_options {
	struct nameset *lib;
	struct nameset *lib_from;
	struct nameset *func;
	struct nameset *usdt; /* Its names are PROVIDER:NAME. */
	bool allocators;      /* Those of core/event/allocators.h, as functions, in every module. */
};

#endif
