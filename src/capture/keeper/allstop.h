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

enum allstop_job {
	JOB_STEP = 1 << 0,    /* Step the tasks that have `awaits_step` over their breakpoints. */
	JOB_RESTORE = 1 << 1, /* Put the program's code back for good. */
	JOB_VACATE = 1 << 2,  /* Take out the agent, and unmap all of strata's memory. */
	JOB_LEND =
		1 << 3, /* Lift the changes to the code, for a child: see capture/keeper/vfork.h. */
	JOB_DUMP = 1 << 4, /* Leave the threads in the program's code, for its core dump. */
	/*
	 * Nothing but to wait. A call that runs alone asks for this twice: it is put off until the
	 * other threads are parked, and then keeps them so until its exit stop.
	 */
	JOB_WAIT = 1 << 5,
};

/* `jobs` is a set of those. The task is stopped, or will stop by itself. */
void allstop_request(struct task *task, unsigned jobs);

/* Requests JOB_DUMP if the signal that the task is about to get will dump core. */
void allstop_before_signal(struct task *task);

/* At the end of a stop. Returns true if the task has been parked or resumed. */
bool allstop_takes(struct task *task);

/* Does the jobs of each space whose threads are all out of the way by now. */
void allstop_advance(void);

void allstop_forget(const struct space *space);

#endif
