/* Turns the registers and the copy of a stack that the kernel took into frames. */
#ifndef STRATA_KERNEL_SAMPLE_STACK_H
#define STRATA_KERNEL_SAMPLE_STACK_H

#include "capture/ptrace/task.h"
#include "capture/symbols/unwind.h"

/*
 * Appends the program's frames, as if no code of ours were in it. `is_in_kernel` says that the
 * registers are those with which the thread entered the kernel. `task` is NULL for an observed
 * thread.
 */
void sample_stack_walk(struct task *task, struct unwinder *unwinder, struct unwind_start start,
		       bool is_in_kernel, struct buf *stack);

#endif
