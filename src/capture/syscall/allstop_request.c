#include "capture/syscall/allstop_request.h"

#include "capture/remote/journal.h"
#include "capture/syscall/interrupt.h"

space_list allstop_spaces;

static bool stays_in_kernel(const struct task *task)
{
	return !task_is_stopped(task) && task->hold.return_ip && !task->syscall.runs_alone &&
	       !journal_overlaps(task_space(task)->journal, range_of(task->hold.return_ip, 1));
}

bool allstop_is_out_of_the_way(const struct task *task)
{
	return task->hold.is_parked || task->life == TASK_EXITING || stays_in_kernel(task);
}

void allstop_request(struct task *task, unsigned jobs)
{
	struct space *space = task_space(task);
	bool is_first = !space->allstop_jobs;

	space->allstop_jobs |= jobs;
	if (!is_first)
		return;
	VEC_PUSH(&allstop_spaces, space);
	if (space->tasks == 1)
		return;
	SPACE_FOR_EACH_TASK (other, space)
		if (other != task && !task_is_stopped(other) && other->life != TASK_NEW &&
		    !allstop_is_out_of_the_way(other))
			task_interrupt(other);
}

void allstop_forget(const struct space *space)
{
	VEC_FOR_EACH (each, &allstop_spaces)
		if (*each == space)
			*each = allstop_spaces.items[--allstop_spaces.count];
}
