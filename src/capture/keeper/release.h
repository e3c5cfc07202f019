/*
 * The release of tasks. A task that is not shown is detached as soon as it is safe, each at a stop
 * of its own, so that none waits for another. One that carries our filter is served to its end
 * instead.
 */
#ifndef STRATA_KEEPER_RELEASE_H
#define STRATA_KEEPER_RELEASE_H

#include "capture/ptrace/task.h"
#include "core/base/units.h"

/* How long a release is waited for. A task in the kernel may not stop for long. */
enum { RELEASE_PATIENCE_NS = 2 * NS_PER_S };

/* Ends a stop: resumes the task, or detaches and frees it. */
void release_or_resume(struct task *task);

/*
 * Whether a task that is not shown is better off with our code in it: the agent spares it the stops
 * of a filter that it can't be rid of. Breakpoints would only add to them.
 */
bool release_spares_code(const struct task *task);

/* Puts the code of the task's space back for good. The task is stopped, or about to be. */
void release_space(struct task *task);

/* Unmaps all of strata's memory through a stopped task, while no other in its space can run. */
void release_memory(struct task *task);

/* Ends the stream, and has every task stop, to get its code back and be let go. */
void release_all(void);

/* Whether that is still under way. */
bool release_is_pending(void);

#endif
