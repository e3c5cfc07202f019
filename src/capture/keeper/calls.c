#include "capture/keeper/calls.h"

#include <errno.h>
#include <sys/mman.h>

#include "capture/keeper/birth.h"
#include "capture/keeper/exec.h"
#include "capture/keeper/halt.h"
#include "capture/keeper/yield.h"
#include "capture/patch/fast.h"
#include "capture/probe/probe.h"
#include "capture/ptrace/request.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/journal.h"
#include "capture/remote/sandbox.h"
#include "capture/remote/trap_signal.h"
#include "capture/syscall/allstop_request.h"
#include "capture/syscall/fault.h"
#include "capture/syscall/filter.h"
#include "capture/syscall/interrupt.h"
#include "capture/syscall/restart.h"
#include "core/base/diag.h"
#include "core/stream/stream.h"

static void interrupt_siblings(const struct task *task)
{
	PROCESS_FOR_EACH_TASK (other, task->process)
		if (other != task)
			task_interrupt(other);
}

/* Returns whether the policy has work to do at the call's exit. */
static bool policy_enter(struct task *task)
{
	bool watches_masks = trap_signals_are_followed(task);

	switch (task->syscall.policy) {
	case POLICY_CLONE:
	case POLICY_CLONE3:
		birth_clone_entered(task);
		return task->syscall.was_untraced;
	case POLICY_SECCOMP:
	case POLICY_PRCTL:
		if (sandbox_call_entered(task))
			interrupt_siblings(task);
		return true;
	case POLICY_SIGACTION:
		if (watches_masks)
			trap_signals_call_entered(task);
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

	syscall_read(task, info);
	syscall->is_put_off = !syscall->is_put_off && yield_to_call(task);
	if (syscall->is_put_off)
		return;
	if (syscall->runs_alone)
		allstop_request(task, JOB_WAIT);
	syscall->is_awaited = task_space(task)->journal->reserved_for == task->tid;
	probe_syscall_entered(task);
	patch_syscall_entered(task);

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

	calls_finish(task, restart_drop_stale(task, info->stack_pointer));
	if (restart_continues_shown_call(task))
		syscall->is_open = true;
	else
		syscall_begin(task, info);
	if (syscall->is_put_off || halt_puts_off_call(task) || task->birth.is_launching)
		return;
	restart_call_entered(task);
	if (task->seccomp.is_strict)
		sandbox_enforce_strict(task);
	if (!policy_enter(task) && !syscall->call && !syscall->is_awaited &&
	    task->restart.state == RESTART_NONE && info->op == PTRACE_SYSCALL_INFO_SECCOMP)
		syscall->is_open = false;
}

static void explain_ptrace_refusal(const struct task *task)
{
	static bool has_warned;

	if (has_warned || !task->seccomp.is_filtered || tracer.options->follow || tracer.is_ending)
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
		birth_clone_exited(task);
		break;
	case POLICY_SECCOMP:
	case POLICY_PRCTL:
		return sandbox_call_exited(task, result);
	case POLICY_SIGACTION:
	case POLICY_OLD_SIGACTION:
	case POLICY_SIGMASK:
	case POLICY_SIGRETURN:
	case POLICY_OLD_SIGRETURN:
		if (trap_signals_are_followed(task))
			trap_signals_call_exited(task, result);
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

void calls_exited(struct task *task, int64_t result)
{
	struct syscall *syscall = &task->syscall;

	syscall->is_open = syscall->runs_alone = false;
	if (!task->birth.is_launching) {
		int64_t corrected = policy_exit(task, result);

		if (corrected != result)
			regs_set_result(task_edit_regs(task), corrected);
		result = corrected;
		if (restart_call_exited(task, &result))
			return;
	} else if (syscall->policy == POLICY_SECCOMP && result == 0) {
		task->seccomp.is_filtered = true;
	}
	calls_finish(task, (struct syscall_end){ true, result });
}

void calls_finish(struct task *task, struct syscall_end end)
{
	if (!end.has_returned)
		return;

	int64_t result = syscall_close(task, end.result);

	if (task->life == TASK_AFTER_EXEC)
		return;
	yield_call_exited(task, result);
	probe_syscall_exited(task, result);
	patch_syscall_exited(task, result);
}

static void entry_stopped(struct task *task, const struct __ptrace_syscall_info *info)
{
	if (info->op != PTRACE_SYSCALL_INFO_ENTRY && info->op != PTRACE_SYSCALL_INFO_SECCOMP)
		return;
	task->syscall.real_ip = info->instruction_pointer;
	if (!task->syscall.is_open && !task->process->is_foreign)
		syscall_entered(task, info);
	/* The program's own filter wants a tracer. Untraced, there is none. */
	if (info->op == PTRACE_SYSCALL_INFO_SECCOMP && info->seccomp.ret_data != FILTER_MARK &&
	    !task->syscall.is_put_off)
		regs_skip_syscall(task_edit_regs(task), -ENOSYS);
}

void calls_entry_stopped(struct task *task, const struct stop *stop)
{
	entry_stopped(task, &stop->syscall);
}

void calls_exit_stopped(struct task *task, const struct stop *stop)
{
	int64_t result = stop->syscall.exit.rval;

	if (task->syscall.is_open)
		calls_exited(task, task->syscall.abi == ABI_I386 ? (int32_t)result : result);
	if (task->life == TASK_AFTER_EXEC) {
		exec_ready_space(task);
		task_set_life(task, TASK_LIVE);
	}
}

void calls_take_up(struct task *task)
{
	struct __ptrace_syscall_info info;

	if (task->syscall.is_put_off && task->stop == STOP_ENTRY &&
	    request_syscall_info(task, &info))
		entry_stopped(task, &info);
	task->syscall.is_put_off = false;
}

void calls_abandon(struct task *task, enum call_end end)
{
	syscall_abandon(task, end);
	probe_calls_abandoned(task, end);
}
