/*
 * The kernel winds a call back before the stops of signal handling, forgets its number, and keeps
 * the result where no tracer sees it. After the stops, and only if the thread is still at the svc,
 * it turns the call into EINTR or restart_syscall. So:
 *
 * - A call is recognised by the svc at or before the instruction pointer.
 * - Where we wind a call back, or take the thread away from one that the kernel has, the kernel can
 *   no longer fail it for a handler. Signals are then put off until the thread is in the call
 *   again, where they interrupt it as usual.
 * - A call that has failed with EINTR has lost its first argument to the result. It can be made
 *   again only if we saw it entered, or saw the thread asleep in it just before our interrupt.
 */
#include "capture/remote/rewind.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "capture/ptrace/mask.h"
#include "capture/ptrace/proc_snapshot.h"
#include "capture/ptrace/status.h"
#include "capture/remote/call.h"
#include "capture/remote/memory.h"
#include "capture/remote/trap_signal.h"

static bool is_svc_at(struct task *task, uint64_t address)
{
	return !task->process->is_foreign && memory_holds_syscall(task, ABI_AARCH64, address);
}

static bool is_at_svc(struct task *task)
{
	return is_svc_at(task, regs_ip(task_regs(task)));
}

/* False only where the number is forgotten. */
static bool is_known_to_be_in_call(struct task *task)
{
	return !task->process->is_foreign && regs_syscall_number(task_regs(task)) >= 0;
}

bool rewind_find_call(struct task *task, struct left_call *call)
{
	const struct regs *regs = task_regs(task);

	*call = (struct left_call){ ABI_AARCH64, (uint32_t)regs->raw.regs[REG_SYSCALL_NUMBER],
				    regs_result(regs, ABI_AARCH64) };
	if (is_known_to_be_in_call(task)) {
		call->number = regs_syscall_number(regs);
		return true;
	}
	if (is_at_svc(task)) {
		call->result = -ERESTART_RESTARTBLOCK; /* Or another of its kind. */
		return true;
	}
	return is_svc_at(task, regs_ip(regs) - SYSCALL_INSTRUCTION_SIZE);
}

/* Its only sleep since then must be this stop, or it may have gone on to another call. */
static bool was_woken_from_known_call(struct task *task)
{
	const struct rewind *rewind = &task->interruption.rewind;
	const struct regs *regs = task_regs(task);

	return rewind->sleeps && rewind->ip == regs_ip(regs) && rewind->sp == regs_sp(regs) &&
	       memcmp(&rewind->args[1], &regs->raw.regs[1],
		      sizeof rewind->args - sizeof rewind->args[0]) == 0 &&
	       proc_snapshot_sleeps(task->tid) == rewind->sleeps + 1;
}

static bool read_first_argument(struct task *task, uint64_t *argument)
{
	if (is_known_to_be_in_call(task))
		*argument = task->syscall.args[0];
	else if (was_woken_from_known_call(task))
		*argument = task->interruption.rewind.args[0];
	else
		return false;
	return true;
}

bool rewind_read_arguments(struct task *task, enum abi abi, uint64_t args[SYSCALL_ARGUMENTS])
{
	for (unsigned i = 0; i < SYSCALL_ARGUMENTS; i++)
		args[i] = regs_syscall_argument(task_regs(task), abi, i);
	return (!is_known_to_be_in_call(task) && is_at_svc(task)) ||
	       read_first_argument(task, &args[0]);
}

static bool wind_back(struct task *task, uint64_t number)
{
	uint64_t first_argument;

	if (!read_first_argument(task, &first_argument))
		return false;

	struct regs *regs = task_edit_regs(task);

	regs_aim_syscall(regs, regs_ip(regs) - SYSCALL_INSTRUCTION_SIZE, number);
	regs_set_syscall_argument(regs, ABI_AARCH64, 0, first_argument);
	task->interruption.rewind.is_pending = true;
	return true;
}

bool rewind_repeat(struct task *task)
{
	if (task->stop == STOP_EXIT) {
		regs_set_result(task_edit_regs(task), -ERESTARTNOHAND);
		return true;
	}
	if (!wind_back(task, task_regs(task)->raw.regs[REG_SYSCALL_NUMBER]))
		return false;
	task->signal = 0;
	return true;
}

/*
 * By now the kernel or we have wound the call back, and the kernel leaves a thread alone that is no
 * longer at its svc. Where we did so, `return_ip` is that of the svc.
 */
void rewind_cancel(struct task *task, uint64_t return_ip, int64_t result)
{
	struct regs *regs = task_edit_regs(task);

	if (!is_at_svc(task))
		regs_set_ip(regs, return_ip);
	if (is_at_svc(task))
		regs_set_ip(regs, regs_ip(regs) + SYSCALL_INSTRUCTION_SIZE);
	regs_skip_syscall(regs, result);
	task->interruption.rewind.is_pending = false;
}

/*
 * Lets the thread go as far as its svc, to see whether the kernel changes the number. With
 * PTRACE_SYSEMU the call is not made, and no seccomp filter hears of it.
 */
static bool take_over_from_kernel(struct task *task)
{
	struct regs wound = *task_regs(task);

	if (!remote_run_until(task, PTRACE_SYSEMU, PTRACE_SYSCALL_INFO_ENTRY))
		return false;
	regs_aim_syscall(&wound, regs_ip(&wound), task_regs(task)->raw.regs[REG_SYSCALL_NUMBER]);
	if (!remote_run_until(task, PTRACE_SYSCALL, PTRACE_SYSCALL_INFO_EXIT))
		return false;
	*task_edit_regs(task) = wound;
	task->interruption.rewind.is_pending = true;
	return true;
}

/* Another call would overwrite the kernel's copy of the first argument, too. */
bool rewind_before_detour(struct task *task)
{
	const struct regs *regs = task_regs(task);
	int64_t result = regs_result(regs, ABI_AARCH64);

	if (is_known_to_be_in_call(task) && result_asks_restart(result))
		return wind_back(task, result == -ERESTART_RESTARTBLOCK
					       ? SYS_restart_syscall
					       : regs->raw.regs[REG_SYSCALL_NUMBER]);
	if (task->stop == STOP_EXIT || task->interruption.rewind.is_pending || !is_at_svc(task))
		return true;
	return take_over_from_kernel(task);
}

void rewind_before_interrupt(struct task *task)
{
	struct rewind *rewind = &task->interruption.rewind;
	struct proc_snapshot proc_snapshot;

	if (task_is_stopped(task) || task->syscall.is_open || rewind->sleeps)
		return;

	uint64_t sleeps = proc_snapshot_sleeps(task->tid);

	if (!proc_snapshot_take(&proc_snapshot, task->tid) || proc_snapshot.number < 0)
		return;
	rewind->sleeps = sleeps;
	rewind->ip = proc_snapshot.ip;
	rewind->sp = proc_snapshot.sp;
	memcpy(rewind->args, proc_snapshot.args, sizeof rewind->args);
}

void rewind_task_stopped(struct task *task)
{
	if (task_is_at_syscall_stop(task) || task->stop == STOP_EVENT)
		task->interruption.rewind.is_pending = false;
}

/* A trap that found its signal blocked would reset the action. */
static void put_off_signals(struct task *task)
{
	uint64_t others = UINT64_MAX;

	for (size_t i = 0; i < TRAP_SIGNALS; i++)
		others &= ~signal_bit(trap_signals[i]);
	mask_park(task, others);
}

void rewind_task_resumes(struct task *task)
{
	task->interruption.rewind.sleeps = 0;
	/* A handler's frame would keep our mask. */
	if (task->signal && task->signal != SIGSTOP)
		task->interruption.rewind.is_pending = false;
	if (task->interruption.rewind.is_pending && task->stop != STOP_GROUP)
		put_off_signals(task);
}
