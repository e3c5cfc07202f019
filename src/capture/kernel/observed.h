/*
 * Under --system-wide, the kernel's records name threads that are not traced. Each becomes an
 * observed thread: it is in the stream from its first record, and has no task.
 */
#ifndef STRATA_KERNEL_OBSERVED_H
#define STRATA_KERNEL_OBSERVED_H

#include "core/stream/thread.h"

/* NULL if there is none yet. */
struct thread *observed_find(pid_t tid);

/* Finds it, or adds it to the stream. NULL for the keeper itself, whose records would never end. */
struct thread *observed_meet(pid_t tid);

/* Takes it out of the stream, if it is there. */
void observed_dismiss(pid_t tid);
void observed_dismiss_all(void);

#endif
