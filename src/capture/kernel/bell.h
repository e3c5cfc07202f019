/*
 * Lets the keeper sleep while the program does. The rings of samples wake it only when they fill,
 * so one more counter, which is off at other times, rings when a traced thread gets a processor.
 */
#ifndef STRATA_KERNEL_BELL_H
#define STRATA_KERNEL_BELL_H

#include "capture/kernel/perf_ring.h"

/* Adds the thread on that processor, and its children if `inherits`. */
void bell_watch(int tid, int cpu, bool inherits);

/* True if no thread has run since the last call, and the bell will ring when one does. */
bool bell_rest(void);

#endif
