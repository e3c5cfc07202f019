/* For a machine whose kernel has no syscall user dispatch. */
#include "capture/patch/dispatch.h"

bool dispatch_is_supported(void)
{
	return false;
}

bool dispatch_is_taken(const struct task *task)
{
	(void)task;
	return false;
}

void dispatch_set(struct task *task, bool is_on)
{
	(void)task;
	(void)is_on;
}

void dispatch_task_stopped(struct task *task)
{
	(void)task;
}

void dispatch_release(struct task *task)
{
	(void)task;
}

bool dispatch_claim_signal(struct task *task, const siginfo_t *info)
{
	(void)task;
	(void)info;
	return false;
}
