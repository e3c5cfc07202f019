/*
 * The end of a task. As a rule it stops for PTRACE_EVENT_EXIT, and its death is reported after
 * that. Either may be missing, so each ends the task's open calls, and leaders that vanish are
 * swept up.
 */
#ifndef STRATA_KEEPER_DEATH_H
#define STRATA_KEEPER_DEATH_H

#include "capture/ptrace/task.h"

/* At the stop that a task makes as it exits. */
void death_exit_stopped(struct task *task);

/* Forgets the tasks that have vanished. Returns how long the next sweep can wait. */
uint64_t death_sweep(void);

/* Frees the task. */
void death_reported(struct task *task, int wait_status);

#endif
