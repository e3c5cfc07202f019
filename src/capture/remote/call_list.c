#include "capture/remote/call_list.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include "capture/arch/call.h"
#include "capture/ptrace/mask.h"
#include "capture/ptrace/request.h"
#include "capture/ptrace/status.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/call.h"
#include "capture/remote/memory.h"
#include "capture/remote/trap_signal.h"
#include "core/stream/stream.h"

bool remote_call_list_is_possible(const struct task *task)
{
	bool is_new =
		task->life == TASK_AFTER_EXEC ||
		(task->birth.origin == ORIGIN_BORN && !task->stops && task->stop == STOP_INTERRUPT);

	return is_new && !task->signal && task->process->abi == ABI_NATIVE &&
	       task_space(task)->tasks == 1 && !(task->mask.blocked & signal_bit(SIGTRAP)) &&
	       !trap_signal_is_handled(task->process, SIGTRAP) && remote_call_is_possible(task);
}

/* What came in the way of a list of calls, and is owed to the task afterwards. */
struct owed {
	bool interrupt; /* It joins a group stop there, or leaves one. */
	bool sigtrap;   /* That is the one signal which is not blocked meanwhile. */
};

static bool run_to_trap(struct task *task, uint64_t end, struct owed *owed)
{
	struct waited waited;
	long signal = 0;

	for (;;) {
		task_store_regs(task);
		if (!request_make(task, PTRACE_CONT, 0, signal) || !wait_for(task->tid, &waited))
			return false;
		tracer.counts.stops++;
		if (!WIFSTOPPED(waited.status) || waited.status >> 16 == PTRACE_EVENT_EXIT) {
			wait_put_back(&waited);
			return false;
		}
		signal = 0;
		if (waited.status >> 8 == SIGSTOP) {
			signal = SIGSTOP;
			stream_emit(&task->thread,
				    (struct event){ .type = EVENT_SIGNAL, .signal = SIGSTOP });
		}
		if (waited.status >> 8 != SIGTRAP) {
			owed->interrupt |= waited.status >> 16 != PTRACE_EVENT_SECCOMP;
			continue;
		}

		siginfo_t info;

		owed->sigtrap |= request_siginfo(task, &info) && info.si_code <= 0;
		if (regs_ip(task_regs(task)) == end)
			return true;
	}
}

/* The list is on the stack, and ends with a negative number. */
static bool run_list(struct task *task, uint64_t list)
{
	struct regs saved = *task_regs(task), *regs = task_edit_regs(task);
	struct owed owed = { 0 };

	regs_set_sp(regs, list);
	regs_set_syscall_number(regs, -1);
	task_set_options(task, task->options | PTRACE_O_EXITKILL);
	mask_park(task, ~signal_bit(SIGTRAP));
	if (!run_to_trap(task, regs_ip(&saved) + CALL_LIST_CODE_SIZE - TRAP_SIZE + TRAP_ADVANCE,
			 &owed)) {
		task->stop = STOP_GONE;
		return false;
	}
	mask_unpark(task);
	*task_edit_regs(task) = saved;
	task->stop = STOP_SIGNAL;
	if (owed.interrupt)
		request_interrupt(task);
	if (owed.sigtrap)
		kill(task->process->pid, SIGTRAP);
	return true;
}

bool remote_call_list(struct task *task, struct listed_call *calls, size_t count)
{
	static const struct listed_call zeros[CALL_LIST_MAX + 1];
	const int64_t end_mark = -1;
	size_t size = count * sizeof *calls;
	uint64_t ip = regs_ip(task_regs(task));
	uint64_t list = memory_spare_stack(task, size + sizeof *calls);
	uint8_t own_code[CALL_LIST_CODE_SIZE];

	for (size_t i = 0; i < count && task->seccomp.is_filtered && !task->process->sandbox; i++)
		calls[i].args[4] = (uint32_t)calls[i].args[4] | (uint64_t)LISTED_CALL_MARK << 32;
	if (!memory_peek_now(task, ip, own_code, sizeof own_code) ||
	    !memory_poke_now(task, list, calls, size) ||
	    !memory_poke_now(task, list + size, &end_mark, sizeof end_mark))
		return false;

	bool has_run = memory_poke_now(task, ip, call_list_code, sizeof own_code) &&
		       run_list(task, list) && memory_peek_now(task, list, calls, size);

	memory_poke_now(task, ip, own_code, sizeof own_code);
	memory_poke_now(task, list, zeros, size + sizeof end_mark);
	return has_run;
}
