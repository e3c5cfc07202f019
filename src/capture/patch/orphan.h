/*
 * An orphan is a process whose keeper has been killed. With the agent in it, it can go on:
 *
 * - The lifeline (capture/remote/lifeline.h) switches dispatch off, and has the agent pass each
 *   call through.
 * - The first thread that enters the agent then discards the pages of each changed module. They
 *   come back from the file, without any jump or breakpoint.
 *
 * A process for which that would not be right stays bound to the keeper by PTRACE_O_EXITKILL. So
 * does any thread while it is at a signal's stop or in a remote call. A thread that meets a
 * breakpoint before any has entered the agent dies of SIGTRAP. None goes on with a wrong result.
 */
#ifndef STRATA_PATCH_ORPHAN_H
#define STRATA_PATCH_ORPHAN_H

#include "capture/ptrace/task.h"

/* As the agent is installed. */
bool orphan_prepare(struct task *task);

/*
 * Before the task goes on: tells the agent what to discard, and sets the space's `can_be_orphaned`.
 */
void orphan_update(struct task *task);

#endif
