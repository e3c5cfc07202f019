/* Sets a thread's syscall user dispatch through ptrace, and takes the SIGSYS that it raises. */
#include "capture/patch/dispatch.h"

#include "capture/patch/agent.h"
#include "capture/patch/rings.h"
#include "capture/ptrace/dispatch_range.h"
#include "capture/ptrace/status.h"
#include "capture/remote/trap_signal.h"
#include "core/base/linux.h"

enum { CODE_USER_DISPATCH = 2 };
enum { FIRST_MAJOR = 6, FIRST_MINOR = 4 };

/* The filter is chosen before there is any tracee to try the request on. */
bool dispatch_is_supported(void)
{
	return linux_is_at_least(FIRST_MAJOR, FIRST_MINOR);
}

bool dispatch_is_taken(const struct task *task)
{
	return dispatch_range_fetch(task->tid).mode && !task->patch.is_dispatched;
}

void dispatch_set(struct task *task, bool is_on)
{
	struct dispatch_range range = { .mode = DISPATCH_OFF };

	if (is_on)
		range = (struct dispatch_range){ DISPATCH_OUTSIDE,
						 agent_of(task)->has_lifeline ? AGENT_LIFELINE : 0,
						 AGENT_CODE, AGENT_CODE_SIZE };
	if (is_on != task->patch.is_dispatched && dispatch_range_store(task->tid, range))
		task->patch.is_dispatched = is_on;
}

/*
 * The kernel keeps one SIGSYS at a time. If the program's own was queued and blocked, that is what
 * ours is reported as. A call that was turned back has its number for a result.
 */
static bool signal_stands_in(struct task *task)
{
	const struct regs *regs = task_regs(task);

	return (task->mask.blocked & signal_bit(SIGSYS)) && regs_syscall_number(regs) >= 0 &&
	       regs_result(regs, ABI_X86_64) == regs_syscall_number(regs);
}

/* Dispatch may have been turned off since, if another stop was reported ahead of the signal. */
bool dispatch_claim_signal(struct task *task, const siginfo_t *info)
{
	if (info->si_signo != SIGSYS || !task->ring || !task->ring->has_had_dispatch)
		return false;
	if (info->si_code != CODE_USER_DISPATCH) {
		if (!signal_stands_in(task))
			return false;
		task->signal =
			SIGSYS; /* It is blocked again below, so it goes back in the queue. */
	}

	struct regs *regs = task_edit_regs(task);

	regs_aim_syscall(regs, regs_ip(regs) - SYSCALL_INSTRUCTION_SIZE,
			 (uint32_t)regs_syscall_number(regs));
	if (trap_signal_repair(task, SIGSYS))
		task->ring->awaits_stop = true;
	return true;
}
