/*
 * Stops at our breakpoints, and the way out of stubs. The keeper handles a breakpoint in three
 * steps: it is claimed, its probes fire, and the task is sent on. Between the last two, the fast
 * path may put a jump in place of the trap.
 */
#ifndef STRATA_PROBE_TRAP_H
#define STRATA_PROBE_TRAP_H

#include <signal.h>

#include "capture/probe/hit.h"

enum trap_cause { TRAP_MET, TRAP_DECLINED /* By the agent. */ };

/* A task's arrival at a site. */
struct trap {
	struct site *site; /* NULL if there is nothing to fire. */
	enum trap_cause cause;
	struct hit hit; /* This and the next are set by trap_fire. */
	bool has_ended_call;
};

/*
 * Returns true if a trap of ours raised the signal, and repairs what that did. If the task now
 * stands at a site, that is put in `trap`.
 */
bool trap_claim(struct task *task, const siginfo_t *info, struct trap *trap);

/* Fires the site's probes. False if the code has been restored, which leaves nothing to do. */
bool trap_fire(struct task *task, struct trap *trap);

/* Has the task go on past the site: through its stub, by a step, or with the trap taken out. */
void trap_send_on(struct task *task, const struct trap *trap);

/* Runs the instruction under the trap that the task stands at, while no other thread can run. */
void trap_step_over(struct task *task);

/* At the entry of a system call: if it is a signal trampoline's, the handler has returned. */
void trap_signal_returned(struct task *task);

/* Moves a task that is in a stub to the same point in the program's own code. */
void trap_leave_stub(struct task *task);

#endif
