/*
 * The signals that a trap or fault of ours can raise, and the repair of what they damage.
 *
 * When a trap raises a signal that is blocked or ignored, the kernel unblocks it and resets its
 * action before the tracer hears of it. So while we can raise one, each task's mask and the actions
 * of those signals are followed, and are put back after each trap.
 */
#ifndef STRATA_REMOTE_TRAP_SIGNAL_H
#define STRATA_REMOTE_TRAP_SIGNAL_H

#include "capture/ptrace/task.h"

extern const int trap_signals[TRAP_SIGNALS];

/* Whether the task may still meet a trap of ours, so that its mask and actions are followed. */
bool trap_signals_are_followed(const struct task *task);

/* Undoes what the kernel did to raise `signal` for a trap of ours. False if the task is gone. */
__attribute__((warn_unused_result)) bool trap_signal_repair(struct task *task, int signal);

/* Whether the action of one of trap_signals is anything but the default. */
bool trap_signal_is_handled(struct process *process, int signal);

/* Whether it is a handler. A trap's signal kills even if it is ignored. */
bool trap_signal_is_caught(struct process *process, int signal);

bool trap_signals_any_ignored(const struct process *process);

/* Whether such a trap would reset an action, which takes a system call to mend. */
bool trap_signal_resets_action(const struct task *task, int signal);

/* Whether the task's seccomp filters allow that call, or the action can't need it. */
bool trap_signal_can_repair(struct task *task, int signal);

bool trap_signals_can_repair(struct task *task);

/* Whether a signal that may be from a trap of ours is queued and not yet reported. */
bool trap_signal_is_pending(const struct task *task);

/* Asks the kernel for the actions, at a stop where a remote call is possible. */
void trap_signals_learn_actions(struct task *task);

/* As exec does: handlers become the default. */
void trap_signals_clear_handlers(struct process *process);

/* For the system calls that change masks and actions. */
void trap_signals_call_entered(struct task *task);

void trap_signals_call_exited(struct task *task, int64_t result);

/*
 * Another thread's trap may have reset the handler that this signal needs, and be waiting its turn.
 * Returns true if the handler was put back, which queues the signal again.
 */
bool trap_signal_rescue_handler(struct task *task, int signal);

/* Follows the delivery of any signal, which changes the mask and may reset an action. */
void trap_signals_follow_delivery(struct task *task, int signal);

#endif
