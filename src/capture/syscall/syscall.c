#include "capture/syscall/syscall.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/ptrace.h>

#include "capture/ptrace/tracer.h"
#include "capture/remote/journal.h"
#include "capture/syscall/fault.h"
#include "core/event/call.h"
#include "core/stream/stream.h"

static bool is_selected(const struct syscall *syscall)
{
	const struct syscall_set *set = &tracer.options->syscalls;

	return syscall_set_has(set, syscall->abi,
			       syscall_effective(syscall->abi, syscall->number, syscall->args[0]));
}

void syscall_read(struct task *task, const struct __ptrace_syscall_info *info)
{
	struct syscall *syscall = &task->syscall;

	syscall->abi = abi_of_audit_arch(info->arch);
	syscall->number = info->entry.nr;
	syscall->ip = info->instruction_pointer;
	syscall->sp = info->stack_pointer;
	syscall->entry_ns = stream_now();
	for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
		syscall->args[i] = syscall->abi == ABI_I386 ? (uint32_t)info->entry.args[i]
							    : info->entry.args[i];
	syscall->policy = policy_of(syscall->abi, syscall->number);
}

struct call *syscall_open(struct task *task)
{
	struct syscall *syscall = &task->syscall;

	syscall->is_open = true;
	syscall->makes_thread = false;
	syscall->policy = policy_of(syscall->abi, syscall->number);
	if (!task->thread.is_shown || !is_selected(syscall) ||
	    (task->birth.is_launching && syscall->policy != POLICY_EXEC))
		return NULL;

	struct call *call = call_new(LAYER_SYSCALL, syscall->abi);

	call->number = syscall->number;
	call->ip = syscall->ip;
	memcpy(call->regs, syscall->args, sizeof syscall->args);
	if (syscall->policy == POLICY_RESTART)
		call->resumes = task->interruption.number;
	return syscall->call = call;
}

int64_t syscall_close(struct task *task, int64_t result)
{
	struct syscall *syscall = &task->syscall;
	struct call *call = syscall->call;
	uint64_t now = stream_now();

	syscall->call = NULL;
	result = fault_exited(task, call, result);
	if (call) {
		call->results[0] = result;
		call->system_ns = task->system_ns - MIN(syscall->entry_system_ns, task->system_ns);
		stream_exit(&task->thread, call, CALL_RETURNED, now);
	}
	return result;
}

void syscall_abandon(struct task *task, enum call_end end)
{
	struct call *call = task->syscall.call;

	task->syscall.call = NULL;
	if (call)
		stream_exit(&task->thread, call, end, stream_now());
}

bool task_needs_stops(const struct task *task)
{
	const struct space *space = task_space(task);
	bool is_watched = (task->thread.is_shown && !tracer.options->freeze.is_alone &&
			   (!tracer.options->runs_free || tracer.watches_code)) ||
			  (space->is_altered && !space->is_restored) ||
			  space->journal->mappings.count;

	/*
	 * Another filter outranks ours, so the calls that it denies would bring no seccomp stop.
	 * And ours lets by most of the calls that bring a program nearer to a limit.
	 */
	return is_watched && (!task->seccomp.is_filtered || task->process->sandbox ||
			      journal_is_limited(space->journal));
}

bool task_is_in_call(const struct task *task)
{
	return task->syscall.is_open || task->life == TASK_AFTER_EXEC ||
	       task->interruption.rewind.is_pending || task->restart.state >= RESTART_AWAITED;
}
