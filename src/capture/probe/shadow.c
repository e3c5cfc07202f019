#include "capture/probe/shadow.h"

#include "capture/probe/jump.h"
#include "capture/probe/trap.h"
#include "capture/ptrace/status.h"

bool shadow_stack_is_on(struct task *task)
{
	struct status status;

	return code_of(task)->has_shadow_stack || regs_show_shadow_stack(task->tid) ||
	       (status_read(&status, task->tid) && status.has_shadow_stack);
}

const char *shadow_stack_refusal(struct task *task, const struct insn *insn)
{
	return insn_is_call(insn) && shadow_stack_is_on(task)
		       ? "its instruction is a call, and the program has a shadow stack"
		       : NULL;
}

static bool is_enabling(const struct task *task)
{
	const struct syscall *call = &task->syscall;

	return code_of(task) && syscall_enables_shadow_stack(call->abi, call->number, call->args);
}

bool shadow_stack_was_enabled(const struct task *task, int64_t result)
{
	return result == 0 && is_enabling(task);
}

void shadow_syscall_entered(struct task *task)
{
	task->syscall.is_awaited |= is_enabling(task);
}

void shadow_syscall_exited(struct task *task, int64_t result)
{
	struct code *code = code_of(task);
	struct insn insn;

	if (!shadow_stack_was_enabled(task, result) || code->has_shadow_stack)
		return;
	code->has_shadow_stack = true;
	/* The system call may have been made in a trampoline that goes on to a faked call. */
	trap_leave_stub(task);
	MAP_FOR_EACH (entry, &code->sites) {
		struct site *site = entry->value;

		if (!site->stub ||
		    (code_decode(task, site->address, &insn) && !insn_is_call(&insn)))
			continue;
		jumps_remove_over(task, site->address);
		site->stub = 0;
	}
}
