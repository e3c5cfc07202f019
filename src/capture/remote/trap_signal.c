#include "capture/remote/trap_signal.h"

#include <signal.h>
#include <string.h>

#include "capture/ptrace/mask.h"
#include "capture/ptrace/request.h"
#include "capture/ptrace/status.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/call.h"
#include "capture/remote/memory.h"
#include "capture/remote/sandbox.h"
#include "core/base/compat.h"
#include "core/base/diag.h"
#include "core/base/privilege.h"

enum { HANDLER_DEFAULT, HANDLER_IGNORE, HANDLER_UNKNOWN };
enum { ACTION_SIZE_I386 = 20 };

const int trap_signals[TRAP_SIGNALS] = { SIGTRAP, SIGILL, SIGSEGV, SIGBUS, SIGSYS };

bool trap_signals_are_followed(const struct task *task)
{
	return tracer.watches_masks && !task_space(task)->is_restored;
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
					     sizeof task->mask.blocked };
	struct raw_action under;

	if (!memory_peek(task, spare, &under, sizeof under))
		return false;

	bool is_done = memory_poke(task, spare, action, sizeof *action) &&
		       remote_call(task, "rt_sigaction", args) == 0 &&
		       memory_peek(task, spare, action, sizeof *action);

	memory_poke(task, spare, &under, sizeof under);
	return is_done;
}

void trap_signals_learn_actions(struct task *task)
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

void trap_signals_clear_handlers(struct process *process)
{
	for (size_t i = 0; i < TRAP_SIGNALS; i++) {
		struct raw_action *action = &process->trap_actions[i];
		bool is_ignored = action_word(process, action, 0) == HANDLER_IGNORE;

		*action = (struct raw_action){ { is_ignored ? HANDLER_IGNORE : HANDLER_DEFAULT } };
	}
}

void trap_signals_call_entered(struct task *task)
{
	struct syscall *syscall = &task->syscall;

	syscall->has_new_action = action_of(task->process, (int)syscall->args[0]) &&
				  syscall->args[1] &&
				  memory_read(task, syscall->args[1], &syscall->new_action,
					      action_size(task->process));
}

void trap_signals_call_exited(struct task *task, int64_t result)
{
	const struct syscall *syscall = &task->syscall;
	struct raw_action *action = action_of(task->process, (int)syscall->args[0]);

	if (syscall->policy == POLICY_SIGACTION) {
		if (syscall->has_new_action && result == 0)
			*action = syscall->new_action;
	} else if (syscall->policy == POLICY_OLD_SIGACTION) {
		if (action)
			trap_signals_learn_actions(task);
	} else {
		mask_follow(task);
	}
}

bool trap_signal_is_handled(struct process *process, int signal)
{
	return action_word(process, action_of(process, signal), 0) != HANDLER_DEFAULT;
}

bool trap_signal_is_caught(struct process *process, int signal)
{
	return action_word(process, action_of(process, signal), 0) > HANDLER_IGNORE;
}

bool trap_signals_any_ignored(const struct process *process)
{
	for (size_t i = 0; i < TRAP_SIGNALS; i++)
		if (action_word(process, &process->trap_actions[i], 0) == HANDLER_IGNORE)
			return true;
	return false;
}

bool trap_signal_resets_action(const struct task *task, int signal)
{
	uint64_t handler = action_word(task->process, action_of(task->process, signal), 0);

	return handler == HANDLER_IGNORE ||
	       (handler != HANDLER_DEFAULT && (task->mask.blocked & signal_bit(signal)));
}

bool trap_signal_can_repair(struct task *task, int signal)
{
	uint64_t handler = action_word(task->process, action_of(task->process, signal), 0);
	uint64_t args[SYSCALL_ARGUMENTS] = { signal, memory_spare_stack(task, 0), 0,
					     sizeof task->mask.blocked };

	return handler == HANDLER_DEFAULT ||
	       (handler != HANDLER_UNKNOWN &&
		remote_call_is_allowed(task, "rt_sigaction", args, UNKNOWN_ARGUMENT(1)));
}

bool trap_signals_can_repair(struct task *task)
{
	for (size_t i = 0; i < TRAP_SIGNALS; i++)
		if (!trap_signal_can_repair(task, trap_signals[i]))
			return false;
	return true;
}

static void action_restore(struct task *task, int signal)
{
	static bool has_warned;

	if (action_exchange(task, signal, action_of(task->process, signal), true) ||
	    !task_is_stopped(task) || has_warned)
		return;
	has_warned = true;
	diag_warn("a breakpoint reset the action of SIG%s in process %d, and its seccomp filter "
		  "forbids putting it back; %s",
		  sigabbrev_np(signal), task->process->pid,
		  privilege_is_held(CAP_SYS_ADMIN)
			  ? "run strata outside any container or seccomp filter"
			  : PRIVILEGE_REMEDY(CAP_SYS_ADMIN));
}

bool trap_signal_repair(struct task *task, int signal)
{
	if (task->mask.blocked & signal_bit(signal))
		mask_block_again(task, signal);
	if (trap_signal_resets_action(task, signal))
		action_restore(task, signal);
	return task_is_stopped(task);
}

bool trap_signal_is_pending(const struct task *task)
{
	struct status status;

	status_read(&status, task->tid);
	for (size_t i = 0; i < TRAP_SIGNALS; i++)
		if (status.pending & ~status.blocked & signal_bit(trap_signals[i]))
			return true;
	return false;
}

bool trap_signal_rescue_handler(struct task *task, int signal)
{
	const struct raw_action *action = action_of(task->process, signal);
	struct status status;

	if (!action || task->process->tasks == 1 || !task_space(task)->is_altered ||
	    action_word(task->process, action, 0) == HANDLER_DEFAULT ||
	    (task->mask.blocked & signal_bit(signal)))
		return false;
	if (action_word(task->process, action, 0) == HANDLER_IGNORE ||
	    !status_read(&status, task->tid) || (status.caught & signal_bit(signal)))
		return false;
	action_restore(task, signal);
	return task->signal == 0;
}

void trap_signals_follow_delivery(struct task *task, int signal)
{
	struct raw_action *action = action_of(task->process, signal);

	if (action && (action_word(task->process, action, 1) & SA_RESETHAND))
		memset(action->bytes, 0, abi_word_size(task->process->abi));
	/* The interrupt stops it at the handler's first instruction, with the handler's mask. */
	task->mask.is_stale = true;
	request_interrupt(task);
}
