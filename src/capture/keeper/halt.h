/*
 * Leaves a process stopped at the event in hand, for a debugger: see trace_request_halt.
 *
 * The thread is sent SIGSTOP before it leaves its stop, so it runs no further instruction. It stays
 * traced until it has taken the signal, which moves it out of any code of ours. From then on it is
 * let go as any stopped process is, and the kernel keeps it stopped.
 */
#ifndef STRATA_KEEPER_HALT_H
#define STRATA_KEEPER_HALT_H

#include "capture/ptrace/task.h"

/* At a system call's entry. True if the call is put off until the task is continued. */
bool halt_puts_off_call(struct task *task);

/* When all else at a stop is done. */
void halt_at_stop(struct task *task);

/* Whether the task must not be let go yet. */
bool halt_is_awaited(const struct task *task);

/* Tells the user how to go on, once the tasks are let go. */
void halt_announce(void);

#endif
