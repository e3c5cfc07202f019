/* Works out what the agent may do for a thread: its enum mode of include/ring.h. */
#ifndef STRATA_PATCH_MODE_H
#define STRATA_PATCH_MODE_H

#include "capture/ptrace/task.h"

/* The task is stopped outside a call, has a ring, and has had its dispatch set. */
uint64_t mode_for(struct task *task);

#endif
