/*
 * A call's stops come in the order entry, seccomp, exit. Under our filter the first is left out,
 * and the last too unless something is to be done there.
 */
#include "capture/syscall/syscall.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/ptrace.h>

#include "capture/keeper/allstop.h"
#include "capture/keeper/family.h"
#include "capture/keeper/halt.h"
#include "capture/keeper/signals.h"
#include "capture/keeper/yield.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/journal.h"
#include "capture/remote/sandbox.h"
#include "capture/syscall/fault.h"
#include "capture/syscall/filter.h"
#include "capture/syscall/restart.h"
#include "core/base/diag.h"
#include "core/event/call.h"
#include "core/stream/stream.h"

static bool is_selected(const struct syscall *syscall)
{
	const struct syscall_set *set = &tracer.options->syscalls;

	return syscall_set_has(set, syscall->abi,
			       syscall_effective(syscall->abi, syscall->number, syscall->args[0]));
}

struct call *syscall_open(struct task *task)
{
	struct syscall *syscall = &task->syscall;

	syscall->is_open = true;
	syscall->policy = policy_of(syscall->abi, syscall->number);
	if (!task->thread.is_shown || !is_selected(syscall) ||
	    (task->is_launching && syscall->policy != POLICY_EXEC))
		return NULL;

	struct call *call = call_new(LAYER_SYSCALL, syscall->abi);

	call->number = syscall->number;
	call->ip = syscall->ip;
	memcpy(call->regs, syscall->args, sizeof syscall->args);
	if (syscall->policy == POLICY_RESTART)
		call->resumes = task->interrupted_number;
	return syscall->call = call;
}

/* Returns whether the duty goes on at the call's exit. */
static bool policy_enter(struct task *task)
{
	bool watches_masks = signals_are_followed(task);

	switch (task->syscall.policy) {
	case POLICY_CLONE:
	case POLICY_CLONE3:
		family_clone_entered(task);
		return task->syscall.was_untraced;
	case POLICY_SECCOMP:
	case POLICY_PRCTL:
		sandbox_call_entered(task);
		return true;
	case POLICY_SIGACTION:
		if (watches_masks)
			signals_call_entered(task);
		return watches_masks;
	case POLICY_OLD_SIGACTION:
	case POLICY_SIGMASK:
	case POLICY_SIGRETURN:
	case POLICY_OLD_SIGRETURN:
		return watches_masks;
	case POLICY_MMAP:
		return (task->thread.is_shown && (task->syscall.args[2] & PROT_EXEC)) ||
		       task_space(task)->is_altered;
	case POLICY_MUNMAP:
		return task_space(task)->is_altered || task_space(task)->stacks;
	case POLICY_PTRACE:
		return true;
	case POLICY_USERFAULTS:
		task_space(task)->has_userfaults = true;
		return false;
	default:
		if (policy_concerns_memory(task->syscall.policy))
			return task_space(task)->is_altered;
		return (task->process->tasks > 1 || RESULT_REPLACES_ARGUMENT) &&
		       restart_guards(task->syscall.abi, task->syscall.number);
	}
}

static void syscall_begin(struct task *task, const struct __ptrace_syscall_info *info)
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
	syscall->is_put_off = !syscall->is_put_off && yield_to_call(task);
	if (syscall->is_put_off)
		return;
	if (syscall->runs_alone)
		allstop_request(task, JOB_WAIT);
	syscall->is_awaited = task_space(task)->journal->reserved_for == task->tid;
	EXTENSIONS_CALL(syscall_entered, task);

	struct call *call = syscall_open(task);

	if (call) {
		tracer.counts.syscalls++;
		syscall->entry_system_ns = task->system_ns;
		fault_entered(task, call);
		stream_enter(&task->thread, call, syscall->entry_ns);
	}
}

static void syscall_entered(struct task *task, const struct __ptrace_syscall_info *info)
{
	struct syscall *syscall = &task->syscall;

	if (restart_continues_shown_call(task, info->stack_pointer))
		syscall->is_open = true;
	else
		syscall_begin(task, info);
	if (syscall->is_put_off || halt_puts_off_call(task) || task->is_launching)
		return;
	restart_call_entered(task);
	if (task->is_strict)
		sandbox_enforce_strict(task);
	if (!policy_enter(task) && !syscall->call && !syscall->is_awaited &&
	    task->restart.state == RESTART_NONE && info->op == PTRACE_SYSCALL_INFO_SECCOMP)
		syscall->is_open = false;
}

static void explain_ptrace_refusal(const struct task *task)
{
	static bool has_warned;

	if (has_warned || !task->is_filtered || tracer.options->follow || tracer.is_ending)
		return;
	has_warned = true;
	diag_warn("process %d was refused ptrace: strata traces all children, to serve its seccomp "
		  "filter; leave out --seccomp-bpf to leave them alone",
		  task->process->pid);
}

/* Returns the result that the program is to get. */
static int64_t policy_exit(struct task *task, int64_t result)
{
	switch (task->syscall.policy) {
	case POLICY_CLONE:
	case POLICY_CLONE3:
		family_clone_exited(task);
		break;
	case POLICY_SECCOMP:
	case POLICY_PRCTL:
		return sandbox_call_exited(task, result);
	case POLICY_SIGACTION:
	case POLICY_OLD_SIGACTION:
	case POLICY_SIGMASK:
	case POLICY_SIGRETURN:
	case POLICY_OLD_SIGRETURN:
		if (signals_are_followed(task))
			signals_call_exited(task, result);
		break;
	case POLICY_PTRACE:
		if (result == -EPERM)
			explain_ptrace_refusal(task);
		break;
	default:
		break;
	}
	return result;
}

void syscall_exited(struct task *task, int64_t result)
{
	struct syscall *syscall = &task->syscall;

	syscall->is_open = syscall->runs_alone = false;
	if (!task->is_launching) {
		int64_t corrected = policy_exit(task, result);

		if (corrected != result)
			regs_set_result(task_edit_regs(task), corrected);
		result = corrected;
		if (restart_call_exited(task, &result))
			return;
	} else if (syscall->policy == POLICY_SECCOMP && result == 0) {
		task->is_filtered = true;
	}
	syscall_finish(task, result);
}

void syscall_finish(struct task *task, int64_t result)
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
	if (task->is_fresh_exec)
		return;
	yield_call_exited(task, result);
	EXTENSIONS_CALL(syscall_exited, task, result);
}

void syscall_stopped(struct task *task)
{
	struct __ptrace_syscall_info info;

	if (ptrace(PTRACE_GET_SYSCALL_INFO, task->tid, sizeof info, &info) < 0)
		return;
	if (info.op == PTRACE_SYSCALL_INFO_EXIT) {
		task->stop = STOP_EXIT;
		if (task->syscall.is_open)
			syscall_exited(task, task->syscall.abi == ABI_I386 ? (int32_t)info.exit.rval
									   : info.exit.rval);
		if (task->is_fresh_exec)
			family_space_ready(task);
		task->is_fresh_exec = false;
		return;
	}
	if (info.op == PTRACE_SYSCALL_INFO_NONE)
		return;
	task->syscall.real_ip = info.instruction_pointer;
	if (!task->syscall.is_open && !task->process->is_foreign)
		syscall_entered(task, &info);
	/* The program's own filter wants a tracer. Untraced, there is none. */
	if (info.op == PTRACE_SYSCALL_INFO_SECCOMP && info.seccomp.ret_data != FILTER_MARK &&
	    !task->syscall.is_put_off)
		regs_skip_syscall(task_edit_regs(task), -ENOSYS);
}

void syscall_take_up(struct task *task)
{
	if (task->syscall.is_put_off && task->stop == STOP_ENTRY)
		syscall_stopped(task);
	task->syscall.is_put_off = false;
}

void syscall_abandon_all(struct task *task, enum call_end end)
{
	struct call *call = task->syscall.call;

	task->syscall.call = NULL;
	if (call)
		stream_exit(&task->thread, call, end, stream_now());
	EXTENSIONS_CALL(calls_abandoned, task, end);
}
