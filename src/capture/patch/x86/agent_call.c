/* A hook's own code parks %rax and puts its index there. The agent saves the other registers. */
#include "capture/patch/agent_call.h"

#include "capture/agent/x86/layout.h"
#include "capture/patch/rings.h"

enum { REGS_SAVED, FLAGS_SAVED }; /* The steps: from there on, the thread state has them. */

/* lahf puts all but the overflow flag in %ah, and seto puts that in %al. */
static void flags_restore(struct regs *regs, uint64_t saved)
{
	const uint64_t low_flags = 0xd5, overflow = 0x800;

	regs->raw.eflags &= ~(low_flags | overflow);
	regs->raw.eflags |= (saved >> 8 & low_flags) | (saved & 1 ? overflow : 0);
}

bool agent_call_undo(struct task *task, struct agent_call *agent_call)
{
	const struct agent_labels *labels = agent_labels();
	const struct thread_progress *progress = &task->ring->progress;
	const struct agent *agent = agent_of(task);
	uint64_t ip = regs_ip(task_regs(task)), at = agent_holds(ip) ? ip - AGENT_CODE : 0;
	uint32_t index =
		at >= labels->steps[REGS_SAVED] ? progress->hook : task_regs(task)->raw.rax;

	if (index >= agent->hooks.count ||
	    (!at && ip != agent->hooks.items[index].resume - HOOK_CODE_SIZE + HOOK_JUMP_AT))
		return false;

	struct regs *regs = task_edit_regs(task);

	*agent_call = (struct agent_call){ .hook = &agent->hooks.items[index] };
	if (at >= labels->saved)
		agent_call_read_stage(agent_call, progress, at, regs_result(regs, ABI_NATIVE));
	regs->raw.rax = progress->regs[PARKED_RAX];
	if (at > labels->entry)
		regs->raw.rcx = progress->regs[PARKED_RCX];
	if (at >= labels->steps[REGS_SAVED])
		regs_from_dwarf(regs, progress->regs);
	if (at >= labels->steps[FLAGS_SAVED])
		flags_restore(regs, progress->flags);
	return true;
}

const struct hook *agent_call_hook(const struct task *task, const uint64_t *regs)
{
	enum { R15 = 15 };
	const struct agent *agent = agent_of(task);

	return regs[R15] < agent->hooks.count ? &agent->hooks.items[regs[R15]] : NULL;
}
