/* A *thread pointer* is what leads a thread in the agent to its own thread state. Each machine has
 * its own. */
#ifndef STRATA_PATCH_THREAD_POINTER_H
#define STRATA_PATCH_THREAD_POINTER_H

#include "capture/patch/rings.h"

#include "capture/probe/code.h"
#include <signal.h>

/* Why a program that needs the thread pointer for itself stays with stops. */
extern const char thread_pointer_conflict[];

/* Whether that code, or that system call, would take it away. */
bool thread_pointer_is_moved_by_code(const struct module *module);
bool thread_pointer_is_wanted_by_call(const struct syscall *syscall);

/* For a stopped task that has just got its ring. */
void thread_pointer_start(struct task *task);

/*
 * Leads the stopped task to its thread state, or with `is_wanted` false takes the thread pointer
 * out of its registers. Returns false if it is wanted, but the program has taken its place.
 */
bool thread_pointer_update(struct task *task, bool is_wanted);

/* Whether the task has faulted at a hook for want of its thread pointer. */
bool thread_pointer_has_faulted(struct task *task, const siginfo_t *info);

/*
 * Fills in its part of a new thread state, and then makes the written thread state known. `through`
 * is stopped.
 */
void thread_pointer_fill(const struct ring *ring, struct thread_state *thread_state);
void thread_pointer_publish(struct task *through, const struct ring *ring);

/* The task is about to make a new thread or process run. */
void thread_pointer_renew(struct task *task);

/* The task has left its space. */
void thread_pointer_drop(struct task *task);

#endif
