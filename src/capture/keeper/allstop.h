/*
 * Some jobs need every thread of an address space out of the way, as in a debugger's all-stop mode.
 *
 * A request interrupts the space's threads. Each stop is handled as usual, but the thread is then
 * parked instead of resumed. The tracer never blocks for this, so other spaces run on. A thread
 * that is in a system call need not be woken, if it will stop at the call's exit and then return
 * to the program's own code. Once no thread can run, the jobs are done and the parked ones go on.
 */
#ifndef STRATA_KEEPER_ALLSTOP_H
#define STRATA_KEEPER_ALLSTOP_H

#include "capture/ptrace/task.h"
#include "capture/syscall/allstop_request.h"

/* Requests JOB_DUMP if the signal that the task is about to get will dump core. */
void allstop_before_signal(struct task *task);

/* At the end of a stop. Returns true if the task has been parked or resumed. */
bool allstop_takes(struct task *task);

/* Does the jobs of each space whose threads are all out of the way by now. */
void allstop_advance(void);

#endif
