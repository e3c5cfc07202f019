#include "capture/patch/abort.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/patch/agent.h"
#include "capture/patch/agent_call.h"
#include "capture/patch/island.h"
#include "capture/patch/orphan.h"
#include "capture/patch/patch.h"
#include "capture/patch/rings.h"
#include "capture/patch/scale.h"
#include "capture/probe/trap.h"
#include "capture/ptrace/mask.h"
#include "capture/ptrace/request.h"
#include "capture/ptrace/status.h"
#include "capture/remote/memory.h"
#include "capture/remote/trap_signal.h"
#include "capture/syscall/syscall.h"
#include "core/stream/stream.h"

enum { FIRST_QUEUED_SIGNAL = 32 };

/*
 * A signal that is queued again goes behind others of its number. Until it comes round, each of
 * those is delivered with the details of the one before it, which restores their order.
 * Another thread may have a queue of its own, so it takes part only if it gets that very signal.
 */
struct requeued {
	pid_t pid, tid;
	siginfo_t sent_back, due;
	bool is_stand_in; /* It was sent anew, to that thread. */
};

static VEC(struct requeued) requeued_signals;

/* We hear of a call that is not shown only now, but its policy applies all the same. */
static void syscall_adopt(struct task *task, const struct hook *hook)
{
	struct syscall *syscall = &task->syscall;
	struct thread_state thread_state;

	if (syscall->is_open)
		return;
	*syscall = (struct syscall){
		.is_open = true,
		.abi = ABI_NATIVE,
		.number = task->ring->progress.number,
		.policy = policy_of(ABI_NATIVE, task->ring->progress.number),
		.ip = hook->address + SYSCALL_INSTRUCTION_SIZE,
		.sp = regs_sp(task_regs(task)),
		.entry_ns = stream_now(),
	};
	for (unsigned i = 0; i < SYSCALL_ARGUMENTS; i++)
		syscall->args[i] = regs_syscall_argument(task_regs(task), ABI_NATIVE, i);
	if (!memory_peek(task, ring_thread_state(task->ring), &thread_state, sizeof thread_state))
		return;
	/* The result may have taken the first argument's register. */
	syscall->args[0] = thread_state.values[0];
	if (!thread_state.plan) {
		scale_update();
		syscall->entry_ns = scale_ns_of(thread_state.entry_ticks);
	}
}

/* Under a long jump, the instruction after the call is in the trampoline too. */
static uint64_t address_after_syscall(const struct hook *hook)
{
	return ((int)JUMP_SIZE > SYSCALL_INSTRUCTION_SIZE ? hook->resume : hook->address) +
	       SYSCALL_INSTRUCTION_SIZE;
}

static struct syscall_end abort_after_syscall(struct task *task, const struct hook *hook,
					      int64_t result)
{
	struct regs *regs = task_edit_regs(task);

	syscall_adopt(task, hook);
	task->syscall.is_awaited = task->syscall.has_new_action = false;
	regs_set_ip(regs, address_after_syscall(hook));
	regs_set_result(regs, result);
	/* At its entry the kernel has the number, which may be restart_syscall's by now. */
	if (!task_is_at_syscall_stop(task))
		regs_set_syscall_number(regs, (int64_t)task->ring->progress.number);
	/* At the other stops, the call's exit stop is this one, is still to come, or never will. */
	return (struct syscall_end){ !task_is_at_syscall_stop(task) && task->stop != STOP_EVENT,
				     result };
}

static struct syscall_end abort_by_stage(struct task *task, const struct agent_call *agent_call)
{
	const struct hook *hook = agent_call->hook;
	struct ring *ring = task->ring;
	struct regs *regs = task_edit_regs(task);

	if (agent_call->stage != STAGE_RETURNED)
		regs_set_syscall_number(regs, -1);
	ring->has_unmade_call = agent_call->stage == STAGE_ENTERED &&
				(task->syscall.is_open || agent_call->may_be_rewound);
	if (agent_call->stage == STAGE_RETURNED)
		return abort_after_syscall(task, hook, agent_call->result);
	if (agent_call->stage == STAGE_FINISHED) {
		regs_set_ip(regs, address_after_syscall(hook));
	} else if (agent_call->stage == STAGE_FIRED || ring->has_unmade_call) {
		regs_set_ip(regs, hook->resume);
	} else {
		regs_set_ip(regs, hook->resume - hook_code_size);
		ring->left = hook->flags & HOOK_SYSCALL ? LEFT_SYSCALL : LEFT_PROBE;
	}
	return (struct syscall_end){ 0 };
}

struct syscall_end agent_abort(struct task *task)
{
	struct ring *ring = task->ring;
	uint64_t ip = regs_ip(task_regs(task)), island_site = island_site_at(task, ip);
	struct agent_call agent_call;

	if (island_site)
		regs_set_ip(task_edit_regs(task), island_site);
	if (!agent_call_undo(task, &agent_call))
		return (struct syscall_end){ 0 };
	ring->left = LEFT_QUIETLY;
	ring->rewound_ip = agent_call.may_be_rewound ? ip : 0;
	ring->left_hook = agent_call.hook - agent_of(task)->hooks.items;

	struct syscall_end end = abort_by_stage(task, &agent_call);

	if (ring->progress.is_busy)
		ring_set_decline(ring, ring->progress.decline);
	/* A stop can be reported ahead of the signal that the agent has just raised. */
	ring->has_fault_due = (task->stop == STOP_INTERRUPT || task->stop == STOP_GROUP) &&
			      trap_signal_is_pending(task);
	return end;
}

void abort_task_resumes(struct task *task)
{
	struct ring *ring = task->ring;

	/* The kernel sees to the rest of a call only if it finds the thread where it left it. */
	task->patch.awaits_entry = ring->rewound_ip;
	if (ring->rewound_ip)
		regs_set_ip(task_edit_regs(task), ring->rewound_ip);
	if (ring->has_unmade_call)
		mask_park(task, UINT64_MAX);
}

/* The agent declined, or met a bad address. */
static void take_over(struct task *task, struct trap *trap)
{
	const struct ring *ring = task->ring;
	const struct hook *hook = &agent_of(task)->hooks.items[ring->left_hook];

	if (ring->left == LEFT_SYSCALL) {
		regs_set_ip(task_edit_regs(task), hook->resume);
	} else if (ring->left == LEFT_PROBE) {
		regs_set_ip(task_edit_regs(task), hook->address);
		trap->site = site_find(code_of(task), hook->address);
		trap->cause = TRAP_DECLINED;
	}
}

/*
 * A thread that sleeps in a call was chosen for its signal. If that went back to the process's
 * queue, another would take it, and the call would go on. So the thread is sent one in its place.
 */
static bool send_again(struct task *task, siginfo_t *stand_in)
{
	static uintptr_t count;
	pid_t pid = task->process->pid;
	enum policy policy = policy_of(ABI_NATIVE, task->ring->rewound_number);
	siginfo_t info = { .si_signo = stand_in->si_signo, .si_code = SI_QUEUE };

	if (!task->ring->rewound_ip || task->process->tasks == 1 || stand_in->si_code == SI_TKILL ||
	    policy == POLICY_SIGMASK || policy == POLICY_EXIT)
		return false;
	count++;
	memcpy(&info.si_value, &count, sizeof count);
	if (syscall(SYS_rt_tgsigqueueinfo, pid, task->tid, info.si_signo, &info) != 0)
		return false;
	*stand_in = info;
	return true;
}

/*
 * The call's entry has been shown, or the kernel has interrupted it, so the call must come first.
 * The signal goes back in the queue, since the mask is parked, and then interrupts it.
 */
static void defer(struct task *task, const siginfo_t *info)
{
	struct requeued requeued = { task->process->pid, task->tid, *info, *info, false };

	task_bind(task);
	requeued.is_stand_in = send_again(task, &requeued.sent_back);
	if (!requeued.is_stand_in)
		task->signal = info->si_signo;
	if (requeued.is_stand_in || info->si_signo >= FIRST_QUEUED_SIGNAL)
		VEC_PUSH(&requeued_signals, requeued);
}

static void restore_order(struct task *task, siginfo_t *info)
{
	VEC_FOR_EACH (requeued, &requeued_signals) {
		siginfo_t arrived = *info;
		bool has_come_round = arrived.si_pid == requeued->sent_back.si_pid &&
				      arrived.si_ptr == requeued->sent_back.si_ptr;

		/* Two of a classic signal merge into one. */
		if (requeued->is_stand_in)
			has_come_round = requeued->tid == task->tid &&
					 (has_come_round || info->si_signo < FIRST_QUEUED_SIGNAL);
		if (requeued->pid != task->process->pid ||
		    requeued->due.si_signo != info->si_signo ||
		    (requeued->tid != task->tid && !has_come_round))
			continue;
		*info = requeued->due;
		request_make(task, PTRACE_SETSIGINFO, 0, (uintptr_t)info);
		requeued->due = arrived;
		if (has_come_round)
			*requeued = requeued_signals.items[--requeued_signals.count];
		return;
	}
}

/* A perf event raises SIGTRAP too, wherever the thread is. */
static bool is_raised_by_instruction(const siginfo_t *info)
{
	if (info->si_signo == SIGTRAP)
		return info->si_code == TRAP_SI_CODE || info->si_code == TRAP_TRACE;
	return info->si_code > 0;
}

/* If another stop was reported first, the thread has left the agent, and will knock again. */
static void answer_knock(struct task *task, struct trap *trap)
{
	struct ring *ring = task->ring;

	if (!ring || ring->left == LEFT_NOT)
		return;
	take_over(task, trap);
	if (ring->left == LEFT_SYSCALL)
		ring->awaits_stop = task->thread.clock.is_on_detour = true;
}

bool abort_claim_signal(struct task *task, siginfo_t *info, struct trap *trap)
{
	const struct ring *ring = task->ring;
	int signal = info->si_signo;
	bool is_fault = signal == SIGTRAP || signal == SIGSEGV || signal == SIGBUS;

	if (orphan_is_knock(info)) {
		answer_knock(task, trap);
		return true;
	}
	restore_order(task, info);
	if (!ring)
		return false;
	if (ring->left != LEFT_NOT && is_fault && is_raised_by_instruction(info)) {
		if (trap_signal_repair(task, signal))
			take_over(task, trap);
		return true;
	}
	/* The program's own SIGTRAP was queued and blocked, and stands in for the agent's. */
	if (ring->left != LEFT_NOT && is_fault && (task->mask.blocked & signal_bit(signal))) {
		task->signal = signal;
		if (trap_signal_repair(task, signal))
			take_over(task, trap);
		return true;
	}
	if (!ring->has_unmade_call || signal == SIGSTOP)
		return false;
	defer(task, info);
	return true;
}
