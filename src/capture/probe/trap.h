/* Stops at our traps, and the way out of stubs. */
#ifndef STRATA_PROBE_TRAP_H
#define STRATA_PROBE_TRAP_H

#include <signal.h>

#include "capture/probe/hit.h"

enum trap_cause { TRAP_MET, TRAP_DECLINED /* By the agent. */ };

/* The stopped task stands at the site. Fires its probes and sends it on. */
void trap_reached(struct task *task, struct site *site, enum trap_cause cause);

/* Has `observer` called after each such hit. It may put a jump in place of the trap. */
void trap_observe(void (*observer)(struct task *task, const struct hit *hit,
				   enum trap_cause cause));

/* Handles a signal that a trap of ours raised, and returns true; or returns false. */
bool trap_claim(struct task *task, siginfo_t *info);

/* Runs the instruction under the trap that the task stands at, while no other thread can run. */
void trap_step_over(struct task *task);

/* At the entry of a system call: if it is a signal trampoline's, the handler has returned. */
void trap_signal_returned(struct task *task);

/* Moves a task that is in a stub to the same point in the program's own code. */
void trap_leave_stub(struct task *task);

#endif
