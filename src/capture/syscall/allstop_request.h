/*
 * The request for an all-stop of one address space. It notes the jobs and interrupts the threads,
 * and never blocks. capture/keeper/allstop.h parks them as they stop, and does the jobs.
 */
#ifndef STRATA_SYSCALL_ALLSTOP_REQUEST_H
#define STRATA_SYSCALL_ALLSTOP_REQUEST_H

#include "capture/ptrace/task.h"
#include "core/base/alloc.h"

enum allstop_job {
	JOB_STEP = 1 << 0,    /* Step the tasks that have `awaits_step` over their breakpoints. */
	JOB_RESTORE = 1 << 1, /* Put the program's code back for good. */
	JOB_VACATE = 1 << 2,  /* Take out the agent, and unmap all of strata's memory. */
	JOB_LEND = 1 << 3,    /* Lift the changes to the code, for an untraced vfork child. */
	JOB_DUMP = 1 << 4,    /* Leave the threads in the program's code, for its core dump. */
	/*
	 * Nothing but to wait. A call that runs alone asks for this twice: it is put off until the
	 * other threads are parked, and then keeps them so until its exit stop.
	 */
	JOB_WAIT = 1 << 5,
};

/* The spaces that have jobs. */
typedef VEC(struct space *) space_list;
extern space_list allstop_spaces;

/* `jobs` is a set of those. The task is stopped, or will stop by itself. */
void allstop_request(struct task *task, unsigned jobs);

/* Whether the task can't run an instruction without stopping first. */
bool allstop_is_out_of_the_way(const struct task *task);

/* Takes the space off the list. */
void allstop_forget(const struct space *space);

#endif
