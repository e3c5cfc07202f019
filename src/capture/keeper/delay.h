/*
 * Keeps a task at its stop for `hold.delay_ns`. Fault injection, --chaos and a freeze set that, and
 * so do a fork, a lent space and a core dump, for which a task has to wait.
 */
#ifndef STRATA_KEEPER_DELAY_H
#define STRATA_KEEPER_DELAY_H

#include "capture/ptrace/task.h"

/* Returns true if the stopped task is held for a delay, in place of being resumed. */
bool delay_holds(struct task *task);

/* Lets the held tasks go on whose time is up. Returns how soon the next one's is. */
uint64_t delay_release_due(void);

#endif
