/*
 * A timer that interrupts a system call which may block for good, so that its caller can look up.
 * Its signal, SIGALRM, stays blocked outside such calls. The kernel rearms the timer only when the
 * signal is taken, so an idle process is not woken.
 */
#ifndef STRATA_BASE_TICK_H
#define STRATA_BASE_TICK_H

#include <stdbool.h>

/* SIGALRM must be blocked. Until this is called, nothing is interrupted. */
void tick_start(void);

/* Between these two, a call that blocks soon fails with EINTR. They keep errno. */
void tick_allow(void);
void tick_forbid(void);

/*
 * For a system call that the kernel restarts after any handler. Runs `call`, which must be
 * async-signal-safe, and jumps out of it at a tick. It then returns false, and the system call may
 * or may not have been made.
 */
bool tick_limit(void (*call)(void *context), void *context);

#endif
