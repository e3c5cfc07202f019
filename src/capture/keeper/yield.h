/*
 * The address space, the limits and the registers are the program's. When a system call wants what
 * strata holds, or would leave strata unable to take its changes back, strata gives way first.
 *
 * The call is put off at its entry stop, before it is shown. Once every thread is out of the way
 * (capture/keeper/allstop.h), strata's memory is unmapped and the call is made. Tracing goes on by
 * stops, and memory is mapped again later if there is room for it.
 */
#ifndef STRATA_KEEPER_YIELD_H
#define STRATA_KEEPER_YIELD_H

#include "capture/ptrace/task.h"

/* At an entry stop, with the call in task->syscall. Returns true if it has to be put off. */
bool yield_to_call(struct task *task);

/* At an exit stop. */
void yield_call_exited(struct task *task, int64_t result);

/* Gives way if the stopped task's seccomp filters would keep strata from undoing what it does. */
void yield_to_sandbox(struct task *task);

/*
 * Once our mappings count against a limit, every call that maps memory has to stop. If that has
 * just come about, this interrupts the threads that run free under our filter.
 */
void yield_watch_limits(struct space *space);

#endif
