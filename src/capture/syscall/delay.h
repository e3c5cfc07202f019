/* Keeps a task at its stop for its `delay_ns`, which an injection, --chaos or a freeze has set. */
#ifndef STRATA_SYSCALL_DELAY_H
#define STRATA_SYSCALL_DELAY_H

#include "capture/ptrace/task.h"

/* Returns true if the stopped task is held for a delay, in place of being resumed. */
bool delay_holds(struct task *task);

/* Lets the held tasks go on whose time is up. Returns how soon the next one's is. */
uint64_t delay_release_due(void);

#endif
