/* Empties the rings into the stream, in the order of time across threads. */
#ifndef STRATA_PATCH_DRAIN_H
#define STRATA_PATCH_DRAIN_H

#include "capture/ptrace/task.h"

/* Takes all that was published before now. `stopped` is the task at hand, or NULL. */
void drain_all(struct task *stopped);

/*
 * Drains between stops, and puts idle rings to sleep. Returns how soon it should be called again.
 */
uint64_t drain_poll(void);

/* Says in the stream that some of the task's events are missing. */
void drain_report_loss(struct task *task, const char *reason);

#endif
