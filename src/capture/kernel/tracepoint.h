/* Tracepoints, through perf counters. Nothing in tracefs is changed. */
#ifndef STRATA_KERNEL_TRACEPOINT_H
#define STRATA_KERNEL_TRACEPOINT_H

#include "capture/kernel/kernel.h"

/* Traces events/GROUP/NAME of tracefs under the name `shown`, or fails with a message. */
void tracepoint_add(const char *group, const char *name, const char *shown);

/* Traces those that the set has, and returns how many. tracefs must be there. */
size_t tracepoints_select(struct nameset *set);

void tracepoints_list(struct nameset *set, kernel_lister *add, void *context);

#endif
