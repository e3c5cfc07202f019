/*
 * A sample is a point of LAYER_SAMPLE, inside whichever calls its thread had open. Its symbol is
 * the function that was running, and its ATTRIBUTE_STACK has the kernel's frames first, if any.
 */
#ifndef STRATA_EVENT_SAMPLE_H
#define STRATA_EVENT_SAMPLE_H

#include "event.h"

/* The modules of frames that are not the program's. */
#define MODULE_KERNEL "[kernel]"
#define MODULE_STRATA "[strata]"

/* The CPU time that it stands for. It is known at its exit. */
static inline uint64_t sample_ns(const struct call *call)
{
	return call->system_ns;
}

#endif
