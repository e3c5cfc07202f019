/*
 * A vfork child that is not followed runs in its parent's memory with no tracer, so that setuid
 * and ptrace work for it. It must then meet nothing of strata's. So the space is *lent*: the
 * changes to its code are lifted before the child is detached, and are written again when the
 * parent wakes, which it does once the child has run exec or has ended.
 *
 * Meanwhile the other threads' system calls take stops. Breakpoints have no such substitute, so a
 * thread whose functions or library calls are shown waits. If the child takes long, it may be
 * waiting for that very thread. Then the thread goes on, and the trace says that calls are lost.
 */
#ifndef STRATA_KEEPER_VFORK_H
#define STRATA_KEEPER_VFORK_H

#include "capture/ptrace/task.h"

/* At the parent's stop for the vfork. */
void vfork_begun(struct task *parent, const struct task *child);

/* At each stop, before the task can go on. */
void vfork_task_stopped(struct task *task);

/* Lifts the changes through a stopped task, if the space is still lent. */
void vfork_lift(struct task *task);

/* Whether the task is a child that can run untraced in the space as it is now. */
bool vfork_child_is_free(const struct task *task);

/* At the end of a stop. Returns true if the task has been made to wait. */
bool vfork_holds(struct task *task);

#endif
