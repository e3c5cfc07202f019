/*
 * Signals on their way to the program, and the damage that our own traps do.
 *
 * When a trap or fault raises a signal that is blocked or ignored, the kernel unblocks it and
 * resets its action before the tracer hears of it. So, if an extension can raise one, each task's
 * mask and the actions of those signals are followed, and put back afterwards.
 */
#ifndef STRATA_KEEPER_SIGNALS_H
#define STRATA_KEEPER_SIGNALS_H

#include "capture/ptrace/task.h"

extern const int trap_signals[TRAP_SIGNALS];

/* Whether the task may still meet a trap of ours, so that its mask and actions are followed. */
bool signals_are_followed(const struct task *task);

uint64_t signals_fetch_mask(const struct task *task);
void signals_store_mask(const struct task *task, uint64_t mask);

/* The handling of a signal-delivery stop. */
void signals_stopped(struct task *task, int signal);

/* Undoes what the kernel did to raise `signal` for a trap of ours. */
void signals_repair(struct task *task, int signal);

/* Whether the action of one of trap_signals is anything but the default. */
bool signals_is_handled(struct process *process, int signal);

/* Whether such a trap would reset an action, which takes a system call to mend. */
bool signals_trap_resets_action(const struct task *task, int signal);

/* Whether the task's seccomp filters allow that call, or the action can't need it. */
bool signals_can_repair(struct task *task, int signal);
bool signals_can_repair_all(struct task *task);

/* Whether a signal that may be from a trap of ours is queued and not yet reported. */
bool signals_trap_is_pending(const struct task *task);

/* Asks the kernel for the actions, at a stop where calls can be injected. */
void signals_learn_actions(struct task *task);

/* As exec does: handlers become the default. */
void signals_clear_handlers(struct process *process);

/* For the system calls that change masks and actions. */
void signals_call_entered(struct task *task);
void signals_call_exited(struct task *task, int64_t result);

/* Whether the launched command has just had this classic signal from `sender`. */
bool signals_came_lately(int signal, pid_t sender);

#endif
