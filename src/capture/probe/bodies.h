/*
 * The code that an IFUNC chooses, or that a pointer to a library's function leads to, is known only
 * as the program runs, and may turn out to serve several functions.
 */
#ifndef STRATA_PROBE_BODIES_H
#define STRATA_PROBE_BODIES_H

#include "capture/probe/probed.h"
#include "capture/probe/site.h"

/*
 * Notes that calls of `function` arrive at `address`, and probes it there unless it is unselected.
 * Once several functions arrive at one address, its calls are shown under all their names.
 */
void bodies_claim(struct task *task, uint64_t address, enum opening opening,
		  struct probed *function);

#endif
