#include "capture/keeper/signals.h"

#include <sys/ptrace.h>

#include "capture/ptrace/status.h"
#include "capture/ptrace/tracer.h"
#include "capture/ptrace/wait.h"
#include "capture/remote/call.h"
#include "capture/remote/memory.h"
#include "capture/remote/sandbox.h"
#include "capture/syscall/restart.h"
#include "core/base/diag.h"
#include "core/base/privilege.h"
#include "core/stream/stream.h"

enum { HANDLER_DEFAULT, HANDLER_IGNORE, HANDLER_UNKNOWN };
enum { LATELY_NS = 200 * NS_PER_MS, ACTION_SIZE_I386 = 20 };

const int trap_signals[TRAP_SIGNALS] = { SIGTRAP, SIGILL, SIGSEGV, SIGBUS, SIGSYS };

/* The last delivery of each classic signal to the launched command. */
static struct {
	pid_t sender;
	uint64_t until_ns;
} deliveries[32];

bool signals_are_followed(const struct task *task)
{
	return tracer.watches_masks && !task_space(task)->is_restored;
}

uint64_t signals_fetch_mask(const struct task *task)
{
	uint64_t mask = 0;

	ptrace(PTRACE_GETSIGMASK, task->tid, sizeof mask, &mask);
	return mask;
}

void signals_store_mask(const struct task *task, uint64_t mask)
{
	ptrace(PTRACE_SETSIGMASK, task->tid, sizeof mask, &mask);
}

/* NULL unless it is one of trap_signals. */
static struct raw_action *action_of(struct process *process, int signal)
{
	for (size_t i = 0; i < TRAP_SIGNALS; i++)
		if (trap_signals[i] == signal)
			return &process->trap_actions[i];
	return NULL;
}

/* Word 0 is the handler, word 1 the flags. */
static uint64_t action_word(const struct process *process, const struct raw_action *action,
			    size_t index)
{
	size_t size = abi_word_size(process->abi);
	uint64_t word = 0;

	memcpy(&word, action->bytes + index * size, size);
	return word;
}

static size_t action_size(const struct process *process)
{
	return process->abi == ABI_I386 ? ACTION_SIZE_I386 : sizeof(struct raw_action);
}

/* Has the task get or set an action, through stack space that is put back afterwards. */
static bool action_exchange(struct task *task, int signal, struct raw_action *action, bool sets)
{
	uint64_t spare = memory_spare_stack(task, sizeof *action);
	uint64_t args[SYSCALL_ARGUMENTS] = { signal, sets ? spare : 0, sets ? 0 : spare,
					     sizeof task->blocked };
	struct raw_action under;

	if (!memory_peek(task, spare, &under, sizeof under))
		return false;

	bool is_done = memory_poke(task, spare, action, sizeof *action) &&
		       remote_call(task, "rt_sigaction", args) == 0 &&
		       memory_peek(task, spare, action, sizeof *action);

	memory_poke(task, spare, &under, sizeof under);
	return is_done;
}

void signals_learn_actions(struct task *task)
{
	struct status status;

	status_read(&status, task->tid);
	for (size_t i = 0; i < TRAP_SIGNALS; i++) {
		struct raw_action *action = &task->process->trap_actions[i];
		uint64_t bit = signal_bit(trap_signals[i]);

		*action = (struct raw_action){ { status.ignored & bit ? HANDLER_IGNORE : 0 } };
		if ((status.caught & bit) && !action_exchange(task, trap_signals[i], action, false))
			*action = (struct raw_action){ { HANDLER_UNKNOWN } };
	}
}

void signals_clear_handlers(struct process *process)
{
	for (size_t i = 0; i < TRAP_SIGNALS; i++) {
		struct raw_action *action = &process->trap_actions[i];
		bool is_ignored = action_word(process, action, 0) == HANDLER_IGNORE;

		*action = (struct raw_action){ { is_ignored ? HANDLER_IGNORE : HANDLER_DEFAULT } };
	}
}

void signals_call_entered(struct task *task)
{
	struct syscall *syscall = &task->syscall;

	if (action_of(task->process, (int)syscall->args[0]) && syscall->args[1])
		memory_read(task, syscall->args[1], &syscall->new_action,
			    action_size(task->process));
}

void signals_call_exited(struct task *task, int64_t result)
{
	const struct syscall *syscall = &task->syscall;
	struct raw_action *action = action_of(task->process, (int)syscall->args[0]);

	if (syscall->policy == POLICY_SIGACTION) {
		if (action && syscall->args[1] && result == 0)
			*action = syscall->new_action;
	} else if (syscall->policy == POLICY_OLD_SIGACTION) {
		if (action)
			signals_learn_actions(task);
	} else {
		task->blocked = signals_fetch_mask(task);
	}
}

bool signals_is_handled(struct process *process, int signal)
{
	return action_word(process, action_of(process, signal), 0) != HANDLER_DEFAULT;
}

bool signals_trap_resets_action(const struct task *task, int signal)
{
	uint64_t handler = action_word(task->process, action_of(task->process, signal), 0);

	return handler == HANDLER_IGNORE ||
	       (handler != HANDLER_DEFAULT && (task->blocked & signal_bit(signal)));
}

bool signals_can_repair(struct task *task, int signal)
{
	uint64_t handler = action_word(task->process, action_of(task->process, signal), 0);
	uint64_t args[SYSCALL_ARGUMENTS] = { signal, memory_spare_stack(task, 0), 0,
					     sizeof task->blocked };

	return handler == HANDLER_DEFAULT ||
	       (handler != HANDLER_UNKNOWN &&
		remote_call_is_allowed(task, "rt_sigaction", args, UNKNOWN_ARGUMENT(1)));
}

bool signals_can_repair_all(struct task *task)
{
	for (size_t i = 0; i < TRAP_SIGNALS; i++)
		if (!signals_can_repair(task, trap_signals[i]))
			return false;
	return true;
}

static void action_restore(struct task *task, int signal)
{
	static bool has_warned;

	if (action_exchange(task, signal, action_of(task->process, signal), true) ||
	    task->stop == STOP_NONE || has_warned)
		return;
	has_warned = true;
	diag_warn("a breakpoint reset the action of SIG%s in process %d, and its seccomp filter "
		  "forbids putting it back; %s",
		  sigabbrev_np(signal), task->process->pid,
		  privilege_is_held(CAP_SYS_ADMIN)
			  ? "run strata outside any container or seccomp filter"
			  : PRIVILEGE_REMEDY(CAP_SYS_ADMIN));
}

void signals_repair(struct task *task, int signal)
{
	if (task->blocked & signal_bit(signal))
		signals_store_mask(task, signals_fetch_mask(task) | signal_bit(signal));
	if (signals_trap_resets_action(task, signal))
		action_restore(task, signal);
}

bool signals_trap_is_pending(const struct task *task)
{
	struct status status;

	status_read(&status, task->tid);
	for (size_t i = 0; i < TRAP_SIGNALS; i++)
		if (status.pending & ~status.blocked & signal_bit(trap_signals[i]))
			return true;
	return false;
}

/*
 * Another thread's trap may have reset the handler that this signal needs, and be waiting its turn.
 * Returns true if the handler was put back, which queues the signal again.
 */
static bool handler_was_rescued(struct task *task, int signal)
{
	const struct raw_action *action = action_of(task->process, signal);
	struct status status;

	if (!action || task->process->tasks == 1 || !task_space(task)->is_altered ||
	    action_word(task->process, action, 0) == HANDLER_DEFAULT ||
	    (task->blocked & signal_bit(signal)))
		return false;
	if (action_word(task->process, action, 0) == HANDLER_IGNORE ||
	    !status_read(&status, task->tid) || (status.caught & signal_bit(signal)))
		return false;
	action_restore(task, signal);
	return task->signal == 0;
}

static void follow_delivery(struct task *task, int signal)
{
	struct raw_action *action = action_of(task->process, signal);

	if (action && (action_word(task->process, action, 1) & SA_RESETHAND))
		memset(action->bytes, 0, abi_word_size(task->process->abi));
	/* That stop comes at the handler's first instruction, and shows the handler's mask. */
	task->has_entered_handler = true;
	task_interrupt(task);
}

/* A later extension builds on an earlier one, and has the first word. */
static bool is_claimed(struct task *task, siginfo_t *info)
{
	for (size_t i = tracer.extension_count; i-- > 0;)
		if (tracer.extensions[i]->signal_claimed &&
		    tracer.extensions[i]->signal_claimed(task, info))
			return true;
	return false;
}

/* A faulting instruction that ran out of line is reported at its own address. */
static void leave_stub(struct task *task, siginfo_t *info)
{
	uint64_t before = regs_ip(task_regs(task)), address;

	EXTENSIONS_CALL(task_leaves_stub, task);

	uint64_t after = regs_ip(task_regs(task));

	memcpy(&address, &info->si_addr, sizeof address);
	if (info->si_code > 0 && after != before &&
	    (address == before || info->si_signo == SIGSYS)) {
		memcpy(&info->si_addr, &after, sizeof after);
		ptrace(PTRACE_SETSIGINFO, task->tid, 0L, info);
	}
}

void signals_stopped(struct task *task, int signal)
{
	siginfo_t info;

	if (ptrace(PTRACE_GETSIGINFO, task->tid, 0L, &info) != 0 || is_claimed(task, &info) ||
	    !wait_still_holds(task->tid) || restart_claims_signal(task, signal))
		return;
	task->signal = signal;
	restart_signalled(task, signal);
	/*
	 * No handler sees SIGSTOP, and it can't be put off for a call whose entry has been shown.
	 */
	if (task_space(task)->is_altered && signal != SIGSTOP)
		leave_stub(task, &info);
	if (handler_was_rescued(task, signal))
		return;
	if (!task->is_launching)
		stream_emit(&task->thread,
			    (struct event){ .type = EVENT_SIGNAL, .signal = signal });
	if (signals_are_followed(task))
		follow_delivery(task, signal);
	if (task->process->pid == tracer.command_pid && signal < (int)ARRAY_LENGTH(deliveries)) {
		deliveries[signal].sender = info.si_pid;
		deliveries[signal].until_ns = stream_now() + LATELY_NS;
	}
}

bool signals_came_lately(int signal, pid_t sender)
{
	return deliveries[signal].sender == sender && stream_now() < deliveries[signal].until_ns;
}
