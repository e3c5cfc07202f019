/*
 * The classes of a space's descriptors: a table in the agent's memory, with a byte for each number
 * below CLASSED_DESCRIPTORS. A call that needs a class which its descriptor lacks takes a stop.
 *
 * The agent writes only to a descriptor that is quiet, so that the trace's lines stay in order with
 * the program's where both go to one file. It records messages only on one that is plain, because
 * netlink's are decoded by the socket's protocol, which only the tracer can learn.
 *
 * A class comes from the call that made a socket, or from a look at the descriptor during a stop.
 * Whoever makes a call that closes or replaces a descriptor clears its class, both before the call
 * and after it, since the tracer may look at the old file in between.
 *
 * The table describes one descriptor table of the kernel's. A vfork child has another, and so goes
 * without classes. If the space's other threads come to have several, or share theirs with another
 * space, the table is void from then on.
 */
#ifndef STRATA_PATCH_CLASSES_H
#define STRATA_PATCH_CLASSES_H

#include "capture/ptrace/task.h"

bool classes_apply_to(const struct task *task);

/* Comes before `task` can run in the agent. `through` is a stopped task of its space. */
void classes_thread_joins(struct task *through, const struct task *task);

/* The child has a space of its own, which is a copy of the parent's. */
void classes_fork(struct task *child, struct task *parent);

/* These are for the stops of any call. */
void classes_syscall_entered(struct task *task);
void classes_syscall_exited(struct task *task, int64_t result);

#endif
