#include "capture/ptrace/mask.h"

#include "capture/ptrace/request.h"
#include "capture/ptrace/status.h"

static void mask_store(struct task *task, uint64_t mask)
{
	request_make(task, PTRACE_SETSIGMASK, sizeof mask, (uintptr_t)&mask);
}

static bool mask_read(struct task *task, uint64_t *mask)
{
	return request_make(task, PTRACE_GETSIGMASK, sizeof *mask, (uintptr_t)mask);
}

void mask_follow(struct task *task)
{
	mask_read(task, &task->mask.blocked);
}

void mask_block_again(struct task *task, int signal)
{
	uint64_t mask;

	if (mask_read(task, &mask))
		mask_store(task, mask | signal_bit(signal));
}

void mask_park(struct task *task, uint64_t signals)
{
	uint64_t mask;

	if (!mask_read(task, &mask))
		return;
	task_bind(task);
	if (!task->mask.is_parked)
		task->mask.parked = mask;
	task->mask.is_parked = true;
	mask_store(task, mask | signals);
}

void mask_unpark(struct task *task)
{
	if (task->mask.is_parked)
		mask_store(task, task->mask.parked);
	task->mask.is_parked = false;
}
