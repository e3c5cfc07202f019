/*
 * The kernel decides after the stops, from the call's number and result, and both are among the
 * registers. So whatever puts the registers back has put back everything.
 */
#include "capture/remote/rewind.h"

#include "capture/remote/memory.h"

bool rewind_find_call(struct task *task, struct left_call *call)
{
	const struct regs *regs = task_regs(task);

	if (regs_syscall_number(regs) < 0)
		return false;
	call->abi = task_syscall_abi(task);
	call->number = regs_syscall_number(regs);
	call->result = regs_result(regs, call->abi);
	return true;
}

bool rewind_read_arguments(struct task *task, enum abi abi, uint64_t args[SYSCALL_ARGUMENTS])
{
	for (unsigned i = 0; i < SYSCALL_ARGUMENTS; i++)
		args[i] = regs_syscall_argument(task_regs(task), abi, i);
	return true;
}

bool rewind_repeat(struct task *task)
{
	regs_set_result(task_edit_regs(task), -ERESTARTNOHAND);
	return true;
}

/* Once the kernel has wound the call back, the thread may be on its way through a patched site. */
void rewind_cancel(struct task *task, uint64_t return_ip, int64_t result)
{
	struct regs *regs = task_edit_regs(task);
	enum abi abi = task->restart.abi;

	if (regs_result(regs, abi) != -ERESTARTNOHAND)
		regs_set_ip(regs, memory_holds_syscall(task, abi, regs_ip(regs))
					  ? regs_ip(regs) + SYSCALL_INSTRUCTION_SIZE
					  : return_ip);
	regs_skip_syscall(regs, result);
}

bool rewind_before_detour(struct task *task)
{
	(void)task;
	return true;
}

void rewind_before_interrupt(struct task *task)
{
	(void)task;
}

void rewind_task_stopped(struct task *task)
{
	(void)task;
}

void rewind_task_resumes(struct task *task)
{
	(void)task;
}
