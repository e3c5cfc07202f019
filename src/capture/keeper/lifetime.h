/*
 * Makes and frees tasks, processes and spaces, with what each folder keeps in them. A process lasts
 * as long as it has a task, and a space as long as it has a process.
 */
#ifndef STRATA_KEEPER_LIFETIME_H
#define STRATA_KEEPER_LIFETIME_H

#include "capture/ptrace/task.h"

struct space *space_new(void);

struct process *process_new(pid_t pid, struct space *space);

/* Gives the process, whose one task has run exec, an empty space. */
void process_renew_space(struct process *process);

struct task *task_new(pid_t tid, struct process *process);

void task_note_exiting(struct task *task);

/* From here on the task no longer counts among its space's live tasks, as if it were detached. */
void task_note_carried(struct task *task);

void task_free(struct task *task);

/* Frees what the probes and the fast path keep for the task, which will not meet them again. */
void task_forget_layers(struct task *task);

#endif
