/*
 * An orphan is a process whose keeper has been killed. It can go on:
 *
 * - The lifeline (capture/remote/lifeline.h) switches dispatch off, and has the agent pass each
 *   call through.
 * - The first thread that enters the agent then discards the pages of each changed module. They
 *   come back from the file, without any jump or breakpoint.
 * - Meanwhile, or if there is no agent, capture/keeper/rescuer.h takes the breakpoints out.
 * - The agent asks for its stops by a knock (capture/agent/knock.c), and a signal of the program's
 *   outlives the keeper (capture/ptrace/wait.c).
 *
 * A process for which that would not be right stays bound to the keeper by PTRACE_O_EXITKILL. So
 * does a thread while it is at a trap, in a remote call, or has its mask parked. One that meets a
 * trap just as the keeper dies is killed by that signal. None goes on with a wrong result.
 */
#ifndef STRATA_PATCH_ORPHAN_H
#define STRATA_PATCH_ORPHAN_H

#include <signal.h>

#include "capture/ptrace/task.h"

/* As the agent is installed. */
bool orphan_prepare(struct task *task);

/* Whether the task's agent is to knock: see capture/agent/knock.c. */
bool orphan_may_knock(struct task *task);

/* Whether the signal is the agent's knock. */
bool orphan_is_knock(const siginfo_t *info);

/*
 * Before the task goes on: tells the agent what to discard, and sets the space's `can_be_orphaned`.
 */
void orphan_update(struct task *task);

#endif
