#include "capture/syscall/interrupt.h"

#include "capture/ptrace/request.h"
#include "capture/remote/rewind.h"
#include "capture/syscall/blocking.h"
#include "capture/syscall/restart.h"
#include "core/base/units.h"

void task_interrupt(struct task *task)
{
	restart_before_interrupt(task);
	rewind_before_interrupt(task);
	request_interrupt(task);
}

enum { LONG_TIMEOUT_NS = 200 * NS_PER_MS };

bool interrupt_would_show(const struct proc_snapshot *proc_snapshot, struct task *task)
{
	const struct blocking *blocking = blocking_find(proc_snapshot->abi, proc_snapshot->number);

	return blocking &&
	       (blocking_moves_all(blocking, proc_snapshot->args) ||
		blocking_examine(blocking, task, proc_snapshot->abi, proc_snapshot->args)
				.timeout_ns >= LONG_TIMEOUT_NS);
}
