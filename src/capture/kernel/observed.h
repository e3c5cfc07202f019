/*
 * Under --system-wide, the kernel's records name threads that are not traced. Each becomes a
 * *observed task*: a task that is in the stream from its first record, and that nothing else knows
 * of.
 */
#ifndef STRATA_KERNEL_OBSERVED_H
#define STRATA_KERNEL_OBSERVED_H

#include "capture/ptrace/task.h"

/* NULL if there is none yet. */
struct task *observed_find(pid_t tid);

/* Finds it, or adds it to the stream. NULL for the tracer itself, whose records would never end. */
struct task *observed_meet(pid_t tid);

/* Takes it out of the stream, if it is there. */
void observed_dismiss(pid_t tid);
void observed_all_dismiss(void);

#endif
