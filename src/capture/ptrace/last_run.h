/*
 * When a stopped thread left its processor. A wait status has no time, but the scheduler keeps one
 * in /proc/TID/sched. That is on the processor's own clock, which leaves out interrupts and stolen
 * time, so it can be compared only with the keeper's own entry, read on the same processor.
 */
#ifndef STRATA_PTRACE_LAST_RUN_H
#define STRATA_PTRACE_LAST_RUN_H

#include <stdint.h>
#include <sys/types.h>

/* By stream_now, and never too early. UINT64_MAX if it was only just now, or can't be told. */
uint64_t last_run_ns(pid_t tid);

#endif
