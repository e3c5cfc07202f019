/*
 * Keeps the trace's lines in order with the program's where both go to one terminal, pipe or file.
 * The agent makes a write only to a descriptor that a stop has shown to be quiet: to lead
 * elsewhere.
 */
#ifndef STRATA_PATCH_ORDER_H
#define STRATA_PATCH_ORDER_H

#include "capture/ptrace/task.h"

/* At the entry stop of any call. */
void order_syscall_entered(struct task *task, enum policy policy);

#endif
