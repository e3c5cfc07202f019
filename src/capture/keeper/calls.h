/*
 * The stops of system calls. They come in the order entry, seccomp, exit. Under our filter the
 * first is left out, and the last too unless something is to be done there.
 */
#ifndef STRATA_KEEPER_CALLS_H
#define STRATA_KEEPER_CALLS_H

#include "capture/keeper/stop.h"
#include "capture/syscall/syscall.h"

/* At an entry stop or a seccomp stop. */
void calls_entry_stopped(struct task *task, const struct stop *stop);
void calls_exit_stopped(struct task *task, const struct stop *stop);

/* Opens a call that was put off, unless remote calls have wound the task back to make it anew. */
void calls_take_up(struct task *task);

/* Does what the exit stop of the task's open call does. The call may be continued. */
void calls_exited(struct task *task, int64_t result);

/* Ends the call for good, if `end` says that it has returned. */
void calls_finish(struct task *task, struct syscall_end end);

/* Ends the task's open calls, at every layer, without results. */
void calls_abandon(struct task *task, enum call_end end);

#endif
