/*
 * A thread may be sampled in code of ours. In a stub or a jump island, or in a system call that the
 * agent makes for it, it stands for a known address in the program, and its stack is the program's.
 * Elsewhere the agent has a stack of its own, so all that can be said is that it was there.
 */
#include "capture/kernel/sample_stack.h"

#include "capture/patch/agent.h"
#include "capture/patch/agent_call.h"
#include "capture/patch/island.h"
#include "capture/probe/area.h"
#include "core/event/sample.h"
#include "core/event/stack.h"

static bool has_agent(const struct task *task)
{
	return task && task_space(task)->agent && task_space(task)->agent->is_installed;
}

static void leave_stub(const struct task *task, struct unwind_start *start)
{
	const struct mark *mark = area_mark_at(code_of(task), start->ip);
	uint64_t island_site = has_agent(task) ? island_site_at(task, start->ip) : 0;
	const uint8_t *pushed;

	if (island_site)
		start->ip = island_site;
	if (!mark)
		return;
	start->ip = mark->original;
	start->regs[abi_registers(start->abi)->sp] += mark->pushed;
	if (!cursor_take(&start->copy, mark->pushed, &pushed))
		start->copy.left = 0;
}

/* A thread that met a trap may enter the kernel as if the instruction there had run. */
static bool is_after_trap(const struct task *task, uint64_t ip)
{
	const struct site *site =
		code_of(task) ? site_find(code_of(task), ip - TRAP_ADVANCE) : NULL;

	return site && site->changed_at;
}

/* A call is opened before the samples that precede it are passed on, so the stream is asked. */
static bool is_in_shown_call(const struct task *task)
{
	for (const struct call *call = task->thread.current; call; call = call->parent)
		if (call == task->syscall.call)
			return true;
	return false;
}

/* Where in the program a thread stands that the agent makes a system call for, or 0. */
static uint64_t caller_of_agent(const struct task *task, const struct unwind_start *start)
{
	if (start->ip != agent_address(agent_labels()->returned))
		return 0;

	const struct hook *hook = agent_call_hook(task, start->regs);

	if (hook)
		return hook->address + SYSCALL_INSTRUCTION_SIZE;
	return is_in_shown_call(task) ? task->syscall.ip : 0;
}

void sample_stack_walk(struct task *task, struct unwinder *unwinder, struct unwind_start start,
		       bool is_in_kernel, struct buf *stack)
{
	static const struct stack_frame agent = { MODULE_STRATA, "[strata agent]", .file = "" };

	if (agent_holds(start.ip) && has_agent(task)) {
		if (!(start.ip = caller_of_agent(task, &start))) {
			stack_add_frame(stack, &agent);
			return;
		}
	} else if (is_in_kernel && !start.copy.left) {
		/* Midway through exec, the registers are still those of the last program. */
		stack_add_cut(stack, "the thread's stack was not in memory");
		return;
	} else if (is_in_kernel && !start.after_syscall && task && is_after_trap(task, start.ip)) {
		start.ip -= TRAP_ADVANCE;
	}
	if (task)
		leave_stub(task, &start);
	unwinder_walk(unwinder, &start, stack);
}
