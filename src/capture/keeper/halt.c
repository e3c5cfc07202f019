#include "capture/keeper/halt.h"

#include <signal.h>

#include "capture/ptrace/tracer.h"
#include "core/base/compat.h"
#include "core/base/diag.h"

static struct {
	enum { HALT_NONE, HALT_REQUESTED, HALT_SENT, HALT_DONE } state;
	pid_t pid, tid;
	const char *name, *moment;
} halt;

void trace_request_halt(pid_t tid, const char *name, bool is_entry)
{
	if (halt.state != HALT_NONE)
		return;
	halt.state = HALT_REQUESTED;
	halt.tid = tid;
	halt.name = name;
	halt.moment = is_entry ? "at the entry of" : "just after";
}

/* A filter of the program's own might punish it for the call that stands in for none. */
bool halt_puts_off_call(struct task *task)
{
	struct syscall *syscall = &task->syscall;

	if (halt.state != HALT_REQUESTED || task->tid != halt.tid)
		return false;
	if (task->birth.is_launching || syscall->injection || task->restart.done ||
	    task->process->sandbox) {
		halt.moment = "within or just after";
		return false;
	}
	regs_aim_syscall(task_edit_regs(task), syscall->ip - SYSCALL_INSTRUCTION_SIZE,
			 syscall->number);
	syscall->is_open = false;
	return true;
}

void halt_at_stop(struct task *task)
{
	if (task->tid != halt.tid)
		return;
	if (halt.state == HALT_SENT && task->hold.is_job_stopped)
		halt.state = HALT_DONE;
	/* Before its first exec, the command is still a copy of strata. */
	if (halt.state != HALT_REQUESTED || task->birth.is_launching)
		return;
	halt.state = HALT_SENT;
	halt.pid = task->process->pid;
	tgkill(halt.pid, halt.tid, SIGSTOP);
	trace_request_end();
}

bool halt_is_awaited(const struct task *task)
{
	return halt.state == HALT_SENT && task->tid == halt.tid;
}

/* gdb would otherwise report the stop again for each thread. */
void halt_announce(void)
{
	if (halt.state != HALT_DONE && !(halt.state == HALT_SENT && task_find(halt.tid)))
		return;
	diag_warn("process %d %s, with thread %d %s %s; go on with 'kill -CONT %d', or debug it "
		  "with: gdb -p %d -ex 'handle SIGSTOP noprint nopass'",
		  halt.pid, halt.state == HALT_DONE ? "is stopped" : "is about to stop", halt.tid,
		  halt.moment, halt.name, halt.pid, halt.pid);
}
