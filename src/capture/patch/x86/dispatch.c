/*
 * Sets a thread's syscall user dispatch, and takes the SIGSYS that it raises.
 *
 * From Linux 6.4 a ptrace request switches it on and off, and its selector is the lifeline. Before
 * that, only the thread itself can set it. So the thread is *armed* once, by a remote prctl, with a
 * selector of its own in the page AGENT_SELECTORS, and a write to that byte does the switching. If
 * the keeper dies, the agent and the rescuer clear those bytes.
 */
#include "capture/patch/dispatch.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "capture/patch/agent.h"
#include "capture/patch/rings.h"
#include "capture/ptrace/dispatch_range.h"
#include "capture/ptrace/status.h"
#include "capture/remote/call.h"
#include "capture/remote/journal.h"
#include "capture/remote/memory.h"
#include "capture/remote/rewind.h"
#include "capture/remote/trap_signal.h"
#include "core/base/compat.h"

enum { CODE_USER_DISPATCH = 2 };
enum { HANDLER_CALLS_MAX = 2 }; /* Of a short handler, with its rt_sigreturn. */

static bool lacks_request;

/* The filter is chosen before there is any tracee, so strata tries dispatch out on itself. */
static bool try_out(void)
{
	static const char selector = SYSCALL_DISPATCH_FILTER_ALLOW;

	return prctl(PR_SET_SYSCALL_USER_DISPATCH, (long)PR_SYS_DISPATCH_ON, 0L, 0L, &selector) ==
		       0 &&
	       prctl(PR_SET_SYSCALL_USER_DISPATCH, (long)PR_SYS_DISPATCH_OFF, 0L, 0L, 0L) == 0;
}

bool dispatch_is_supported(void)
{
	static bool was_tried, is_supported;

	if (!was_tried)
		is_supported = try_out();
	was_tried = true;
	return is_supported;
}

bool dispatch_is_taken(const struct task *task)
{
	return dispatch_range_fetch(task->tid).mode && !task->patch.is_dispatched;
}

static bool switch_by_request(struct task *task, bool is_on)
{
	struct dispatch_range range = { .mode = DISPATCH_OFF };

	if (is_on)
		range = (struct dispatch_range){ DISPATCH_OUTSIDE,
						 agent_of(task)->has_lifeline ? AGENT_LIFELINE : 0,
						 AGENT_CODE, AGENT_CODE_SIZE };
	if (dispatch_range_store(task->tid, range))
		return true;
	lacks_request = errno == EIO;
	return false;
}

static bool selectors_map(struct task *task)
{
	return journal_map(task, AGENT_SELECTORS, SELECTORS_MAX, PROT_READ | PROT_WRITE) == 0 &&
	       agent_write_tables(task, offsetof(struct agent_tables, undoing.has_selectors),
				  &(uint64_t){ true }, sizeof(uint64_t));
}

/*
 * Without the request, dispatch that a program set before our attach can't be read. But such a
 * program has a handler for SIGSYS.
 */
static bool may_have_own_dispatch(struct task *task)
{
	return task->birth.origin == ORIGIN_ATTACHED &&
	       trap_signal_is_handled(task->process, SIGSYS);
}

/* Returns whether the task is armed. Until it can be, its calls take stops. */
static bool arm(struct task *task)
{
	struct agent *agent = agent_of(task);
	uint64_t selector = AGENT_SELECTORS + task->ring->thread_slot;
	const uint64_t args[SYSCALL_ARGUMENTS] = { PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON,
						   AGENT_CODE, AGENT_CODE_SIZE, selector };

	if (agent->selectors == SELECTORS_MAPPED && task->patch.selector)
		return true;
	if (agent->selectors == SELECTORS_REFUSED || task->ring->thread_slot >= SELECTORS_MAX ||
	    task->stop == STOP_ENTRY || !journal_can_map(task) || may_have_own_dispatch(task))
		return false;
	if ((agent->selectors == SELECTORS_MAPPED || selectors_map(task)) &&
	    remote_call(task, "prctl", args) == 0) {
		agent->selectors = SELECTORS_MAPPED;
		task->patch.selector = selector;
		return true;
	}
	if (task_is_stopped(task))
		agent->selectors = SELECTORS_REFUSED;
	return false;
}

static bool switch_by_selector(struct task *task, bool is_on)
{
	uint8_t value = is_on ? SYSCALL_DISPATCH_FILTER_BLOCK : SYSCALL_DISPATCH_FILTER_ALLOW;

	return (!is_on || arm(task)) &&
	       memory_poke(task, task->patch.selector, &value, sizeof value);
}

/* The kernel is about to make an interrupted call again, from outside the agent. */
static bool call_restarts(struct task *task)
{
	const struct regs *regs = task_regs(task);

	return task->stop == STOP_INTERRUPT && regs_syscall_number(regs) >= 0 &&
	       result_asks_restart(regs_result(regs, ABI_X86_64));
}

void dispatch_set(struct task *task, bool is_on)
{
	is_on = is_on && !task->ring->handler_calls && !call_restarts(task);
	if (is_on == task->patch.is_dispatched)
		return;
	if ((!lacks_request && switch_by_request(task, is_on)) ||
	    (lacks_request && switch_by_selector(task, is_on)))
		task->patch.is_dispatched = is_on;
}

/* A handler starts with its third argument pointing just above its return address. */
static bool handler_starts(struct task *task)
{
	return task->stop == STOP_INTERRUPT && task->mask.is_stale &&
	       task_regs(task)->raw.rdx == regs_sp(task_regs(task)) + sizeof(uint64_t);
}

/*
 * A SIGSYS costs a stop, and kills the program if the keeper dies just then. So dispatch stays off
 * where one is foreseen: for the rt_sigreturn of a short handler, and for the call that it
 * restarts.
 */
static void handlers_follow(struct task *task)
{
	struct ring *ring = task->ring;

	if (handler_starts(task))
		ring->handler_calls = HANDLER_CALLS_MAX;
	else if (task->stop == STOP_ENTRY && ring->handler_calls)
		ring->handler_calls--;
	if (task->stop == STOP_EXIT && task->syscall.is_open &&
	    task->syscall.policy == POLICY_SIGRETURN) {
		ring->handler_calls = 0;
		ring->awaits_stop |=
			memory_holds_syscall(task, ABI_X86_64, regs_ip(task_regs(task)));
	}
}

void dispatch_task_stopped(struct task *task)
{
	if (!task->ring || !task->ring->has_had_dispatch || !task_is_stopped(task))
		return;
	if (task->patch.selector)
		dispatch_set(task, false);
	handlers_follow(task);
}

void dispatch_release(struct task *task)
{
	const uint64_t args[SYSCALL_ARGUMENTS] = { PR_SET_SYSCALL_USER_DISPATCH,
						   PR_SYS_DISPATCH_OFF };

	dispatch_set(task, false);
	if (task->patch.selector && remote_call(task, "prctl", args) == 0)
		task->patch.selector = 0;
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
