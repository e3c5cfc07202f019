#include "capture/keeper/signals.h"

#include <sys/ptrace.h>

#include "capture/keeper/calls.h"
#include "capture/patch/fast.h"
#include "capture/probe/trap.h"
#include "capture/ptrace/request.h"
#include "capture/ptrace/tracer.h"
#include "capture/ptrace/wait.h"
#include "capture/remote/trap_signal.h"
#include "capture/syscall/fault.h"
#include "capture/syscall/restart.h"
#include "core/stream/stream.h"

enum { LATELY_NS = 200 * NS_PER_MS };

/* The last delivery of each classic signal to the launched command. */
static struct {
	pid_t sender;
	uint64_t until_ns;
} deliveries[32];

/* The fast path builds on the breakpoints, so it is asked first. */
static bool handle_if_ours(struct task *task, siginfo_t *info)
{
	struct trap trap = { .cause = TRAP_MET };

	if (!patch_claim_signal(task, info, &trap) && !trap_claim(task, info, &trap))
		return false;
	if (trap.site && trap_fire(task, &trap)) {
		patch_trap_fired(task, &trap);
		trap_send_on(task, &trap);
	}
	return true;
}

/* A faulting instruction that ran out of line is reported at its own address. */
static void leave_stub(struct task *task, siginfo_t *info)
{
	uint64_t before = regs_ip(task_regs(task)), address;

	trap_leave_stub(task);

	uint64_t after = regs_ip(task_regs(task));

	memcpy(&address, &info->si_addr, sizeof address);
	if (info->si_code > 0 && after != before &&
	    (address == before || info->si_signo == SIGSYS)) {
		memcpy(&info->si_addr, &after, sizeof after);
		request_make(task, PTRACE_SETSIGINFO, 0, (uintptr_t)info);
	}
}

void signals_stopped(struct task *task, const struct stop *stop)
{
	siginfo_t info = stop->siginfo;
	int signal = stop->signal;

	if (!info.si_signo || handle_if_ours(task, &info) || !wait_still_holds(task->tid) ||
	    restart_claims_signal(task, signal))
		return;
	task->signal = signal;
	fault_signalled(task, &info);
	calls_finish(task, restart_signalled(task, signal));
	/*
	 * No handler sees SIGSTOP, and it can't be put off for a call whose entry has been shown.
	 */
	if (task_space(task)->is_altered && signal != SIGSTOP)
		leave_stub(task, &info);
	if (trap_signal_rescue_handler(task, signal))
		return;
	if (!task->birth.is_launching)
		stream_emit(&task->thread,
			    (struct event){ .type = EVENT_SIGNAL, .signal = signal });
	if (trap_signals_are_followed(task))
		trap_signals_follow_delivery(task, signal);
	if (task->process->pid == tracer.command_pid && signal < (int)ARRAY_LENGTH(deliveries)) {
		deliveries[signal].sender = info.si_pid;
		deliveries[signal].until_ns = stream_now() + LATELY_NS;
	}
}

bool signals_came_lately(int signal, pid_t sender)
{
	return deliveries[signal].sender == sender && stream_now() < deliveries[signal].until_ns;
}
