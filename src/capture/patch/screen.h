/*
 * Before the agent shares a process with some code, that code is searched for instructions that
 * would see or move the state pointer. Each image is searched once in a trace.
 *
 * The search of a large program can cost more than a short run's stops would. So the trace earns
 * the right to it: by the stops that it has taken, and by those that the agent has spared it. A
 * command that has started other processes is no short run.
 */
#ifndef STRATA_PATCH_SCREEN_H
#define STRATA_PATCH_SCREEN_H

#include "capture/ptrace/task.h"

/* Whether the trace has earned the search of those of the space's modules that are new to it. */
bool screen_is_earned(const struct task *task);

/* Returns false if one of the space's modules can't live with the agent. */
bool screen_passes(const struct task *task);

#endif
