/*
 * A hook's own code is part of the agent call, since it changes x16 and x17.
 *
 * The kernel winds an interrupted call back before it stops for a signal (see
 * capture/remote/rewind.h), so a thread at an svc of ours may have made its call or not. It is left
 * to make it again, with stops.
 */
#include "capture/patch/agent_call.h"

#include "capture/agent/aarch64/layout.h"
#include "capture/patch/aarch64/state_pointer.h"
#include "capture/probe/area.h"
#include "capture/remote/memory.h"

enum { SPILLED, UNKNOWN }; /* The steps: x14 and x15 are on the stack; no thread state was found. */
enum { X14 = 14, KEY = 15, X16 = 16, HOOK_INDEX = 17 };

static void pair_reload(struct task *task, unsigned first, uint64_t under_sp)
{
	struct regs *regs = task_edit_regs(task);

	memory_peek(task, regs_sp(regs) - under_sp, &regs->raw.regs[first], 2 * sizeof(uint64_t));
}

static void regs_from_thread_state(struct regs *regs, const struct thread_progress *progress)
{
	const uint64_t nzcv = 0xf0000000;

	memcpy(regs->raw.regs, progress->regs, sizeof regs->raw.regs);
	regs_set_sp(regs, progress->regs[abi_registers(ABI_AARCH64)->sp]);
	regs->raw.pstate = (regs->raw.pstate & ~nzcv) | (progress->flags & nzcv);
}

static bool is_handling_signals(const struct task *task)
{
	return task->stop == STOP_SIGNAL || task->stop == STOP_INTERRUPT ||
	       task->stop == STOP_GROUP;
}

static const struct hook *hook_by_index(const struct task *task, uint64_t index)
{
	const struct agent *agent = agent_of(task);

	return index < agent->hooks.count ? &agent->hooks.items[index] : NULL;
}

/* The hook whose code, or the instruction after it, is at `ip`. Its site may have let go of it. */
static const struct hook *hook_around(const struct task *task, uint64_t ip)
{
	if (area_mark_at(code_of(task), ip))
		VEC_FOR_EACH (hook, &agent_of(task)->hooks)
			if (hook->resume - ip <= HOOK_CODE_SIZE)
				return hook;
	return NULL;
}

static bool undo_entry(struct task *task, struct agent_call *agent_call, uint64_t at)
{
	const struct agent_labels *labels = agent_labels();
	const struct regs *regs = task_regs(task);

	agent_call->hook = hook_by_index(task, regs->raw.regs[HOOK_INDEX]);
	if (at == labels->steps[UNKNOWN]) {
		if (regs->raw.regs[KEY] != (uint64_t)NO_KEY)
			state_pointer_learn(task, regs->raw.regs[KEY]);
		ring_set_decline(task->ring, DECLINE_THREAD);
	}
	if (at >= labels->steps[SPILLED])
		pair_reload(task, X14, SPILLED_X14_X15);
	pair_reload(task, X16, SPILLED_X16_X17);
	return agent_call->hook;
}

static bool undo_from_thread_state(struct task *task, struct agent_call *agent_call, uint64_t at)
{
	const struct thread_progress *progress = &task->ring->progress;
	struct regs *regs = task_edit_regs(task);
	uint64_t number = regs->raw.regs[REG_SYSCALL_NUMBER];

	agent_call->hook = hook_by_index(task, progress->hook);
	agent_call->may_be_rewound = at == agent_labels()->returned - SYSCALL_INSTRUCTION_SIZE &&
				     is_handling_signals(task);
	agent_call_read_stage(agent_call, progress, at, regs_result(regs, ABI_AARCH64));
	regs_from_thread_state(regs, progress);
	/* The kernel may have made it restart_syscall already. */
	if (agent_call->may_be_rewound) {
		regs->raw.regs[REG_SYSCALL_NUMBER] = number;
		task->ring->rewound_number = progress->number;
	}
	return agent_call->hook;
}

static bool undo_in_trampoline(struct task *task, struct agent_call *agent_call, uint64_t ip)
{
	const struct hook *hook = hook_around(task, ip);
	uint64_t at = hook ? HOOK_CODE_SIZE - (hook->resume - ip) : 0;

	agent_call->hook = hook;
	if (at == HOOK_CODE_SIZE) {
		if (!task->patch.awaits_entry)
			task->ring->rewound_number = task_regs(task)->raw.regs[REG_SYSCALL_NUMBER];
		agent_call->stage = STAGE_ENTERED;
		return agent_call->may_be_rewound = hook->flags & HOOK_SYSCALL;
	}
	if (at >= HOOK_PAST_SYSCALL)
		return undo_from_thread_state(task, agent_call, AGENT_CODE_SIZE);
	if (at > 0)
		pair_reload(task, X16, SPILLED_X16_X17);
	return hook;
}

/* A call that is seen returns to the program, so that is where the kernel will wind it back. */
static void syscall_bring_home(struct task *task, uint64_t ip)
{
	const struct mark *mark = area_mark_at(code_of(task), ip);

	if (!mark || mark->stage != MARK_BEFORE)
		return;

	struct regs *regs = task_edit_regs(task);

	regs_set_ip(regs, mark->original);
	/* If the kernel has made it restart_syscall, then only because we held a signal back. */
	if (task->patch.awaits_entry)
		regs->raw.regs[REG_SYSCALL_NUMBER] = task->ring->rewound_number;
}

bool agent_call_undo(struct task *task, struct agent_call *agent_call)
{
	uint64_t ip = regs_ip(task_regs(task)), at = ip - AGENT_CODE;

	*agent_call = (struct agent_call){ 0 };
	if (agent_holds(ip))
		return at < agent_labels()->saved ? undo_entry(task, agent_call, at)
						  : undo_from_thread_state(task, agent_call, at);
	if (!task_is_at_syscall_stop(task))
		return is_handling_signals(task) && undo_in_trampoline(task, agent_call, ip);
	syscall_bring_home(task, ip);
	return false;
}

/* No register says. Calls that are not shown pass the filter, and so are made in place. */
const struct hook *agent_call_hook(const struct task *task, const uint64_t *regs)
{
	(void)task;
	(void)regs;
	return NULL;
}
