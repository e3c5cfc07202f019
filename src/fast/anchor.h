/* An *anchor* is what leads a thread in the agent to its own block. Each machine has its own. */
#ifndef STRATA_FAST_ANCHOR_H
#define STRATA_FAST_ANCHOR_H

#include "fast/rings.h"

#include "probe/code.h"
#include <signal.h>

/* Why a program that needs the anchor for itself stays with stops. */
extern const char anchor_conflict[];

/* Whether that code, or that system call, would take it away. */
bool anchor_is_moved_by_code(const struct module *module);
bool anchor_is_wanted_by_call(const struct syscall *syscall);

/* For a stopped task that has just got its ring. */
void anchor_start(struct task *task);

/*
 * Leads the stopped task to its block, or with `is_wanted` false takes the anchor out of its
 * registers. Returns false if it is wanted, but the program has taken its place.
 */
bool anchor_update(struct task *task, bool is_wanted);

/* Whether the task has faulted at a hook for want of its anchor. */
bool anchor_has_faulted(struct task *task, const siginfo_t *info);

/*
 * Fills in its part of a new block, and then makes the written block known. `through` is stopped.
 */
void anchor_fill(const struct ring *ring, struct block *block);
void anchor_publish(struct task *through, const struct ring *ring);

/* The task is about to make a new thread or process run. */
void anchor_renew(struct task *task);

/* The task has left its space. */
void anchor_drop(struct task *task);

#endif
