/*
 * Brings every shown task to a stop and keeps it there until the trace has ended, so that what is
 * asked at the tasks' last events is all of one moment.
 */
#ifndef STRATA_KEEPER_FREEZE_H
#define STRATA_KEEPER_FREEZE_H

#include "capture/ptrace/task.h"

/* Attaches to the descendants of the processes that are traced. */
void freeze_gather_children(void);

/* At the end of each stop. A signal that would end the command starts the freeze instead. */
void freeze_stopped(struct task *task);

/*
 * Marks a task to be left asleep, if to wake it would show. It can't be detached without a stop,
 * but the kernel lets it go when the tracer exits.
 */
bool freeze_spare(struct task *task);

/* The same for those that would not stop. */
void freeze_spare_sleepers(void);

/* Whether no other task is left. */
bool freeze_has_spared_all(void);

void freeze_begin(void);

/* Whether some task is on its way to a stop. One in an uninterruptible sleep is not. */
bool freeze_is_pending(void);

#endif
