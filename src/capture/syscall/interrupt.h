/*
 * Interrupts a task that may be asleep in a system call. The wake-up erases how long the task has
 * slept, and on some machines an argument of its call, so both are noted first.
 */
#ifndef STRATA_SYSCALL_INTERRUPT_H
#define STRATA_SYSCALL_INTERRUPT_H

#include "capture/ptrace/proc_snapshot.h"
#include "capture/ptrace/task.h"

/* Makes it stop soon; if it is stopped, again as soon as it goes on. */
void task_interrupt(struct task *task);

/* Whether to wake the thread would cut a transfer short, or start a long timeout again. */
bool interrupt_would_show(const struct proc_snapshot *proc_snapshot, struct task *task);

#endif
