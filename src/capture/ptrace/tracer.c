#include "capture/ptrace/tracer.h"

#include "capture/ptrace/request.h"

struct tracer tracer;

bool tracer_signal_ends_command(const struct task *task)
{
	siginfo_t info;

	return tracer.command_pid &&
	       (task->signal == SIGINT || task->signal == SIGTERM || task->signal == SIGQUIT) &&
	       request_try(PTRACE_GETSIGINFO, task->tid, 0, (uintptr_t)&info) == 0 &&
	       (info.si_code == SI_KERNEL || (info.si_code == SI_USER && !task_find(info.si_pid)));
}
