/*
 * Carries a system call through the wake-ups that only tracing causes.
 *
 * Our own interrupts wake a blocked task. So do ignored signals, which the kernel discards only if
 * nobody traces, and so does a detach. Most calls then restart by themselves, but those that
 * capture/syscall/blocking.h lists fail with EINTR, return a short count or begin their timeout
 * again. Each task has one continuation, a `struct restart`, which follows its call from the first
 * wake-up to its real end:
 *
 * - RESTART_AWAITED: the call has left the kernel, and is set to be made again. The registers hold
 *   the program's own arguments. A signal that has an effect ends the call as it would have.
 * - RESTART_RUNNING: it has been entered again, for the rest of its data. We interrupt it at the
 *   deadline that it had at first, and give the result that the kernel would have given.
 *
 * The trace shows one call, unless an ignored signal woke it before it had moved any data. If we
 * know neither when a call was entered nor how long it had slept, its timeout is counted from the
 * moment that it is first made again.
 */
#ifndef STRATA_SYSCALL_RESTART_H
#define STRATA_SYSCALL_RESTART_H

#include "capture/ptrace/task.h"
#include "capture/syscall/syscall.h"

/*
 * Whether the call's exit must be seen even if it is not shown. A thread that leaves a stop may
 * take the signal that woke another, which then has no stop of its own. Calls on sockets count only
 * where the agent will make them cheap, or where no later stop can make them again.
 */
bool restart_guards(enum abi abi, uint64_t number);

/* Notes how long the task has slept in a call whose entry we did not see. */
void restart_before_interrupt(struct task *task);

/* First at an entry stop. Forgets the continuation, unless the entry is that of its call. */
struct syscall_end restart_drop_stale(struct task *task, uint64_t sp);

/* After that: whether the entry is that of a call which the trace still has open. */
bool restart_continues_shown_call(const struct task *task);

void restart_call_entered(struct task *task);

/*
 * At a call's exit. Corrects `result`, and returns true if the call is to stay open in the trace
 * because it will go on.
 */
bool restart_call_exited(struct task *task, int64_t *result);

/* Whether the signal was raised only because a transfer was made in parts. */
bool restart_claims_signal(struct task *task, int signal);

/* At the stops of signal handling, which can also follow a call whose exit brought none. */
struct syscall_end restart_signalled(struct task *task, int signal);
struct syscall_end restart_interrupted(struct task *task);

/* Interrupts the calls whose deadline has come. Returns how soon the next one's does. */
uint64_t restart_expire_due(void);

/* Whether the task's call would end wrongly if the task were let go now. */
bool restart_needs_tracer(const struct task *task);

/* A detach wakes a task as a signal does, so a call that it is about to begin would be cut. */
bool restart_fears_detach(const struct task *task);

/* Whether the task is kept only for a call that may last, so that nobody should wait for it. */
bool restart_lingers(const struct task *task);

#endif
