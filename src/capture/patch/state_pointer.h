/*
 * A *state pointer* leads a thread in the agent to its struct thread_state. On x86-64 it is the
 * base of %gs. On aarch64, where no register is free, it is a key in a hash table.
 */
#ifndef STRATA_PATCH_STATE_POINTER_H
#define STRATA_PATCH_STATE_POINTER_H

#include <signal.h>

#include "capture/patch/rings.h"
#include "capture/probe/code.h"

/* Why a program that needs the state pointer for itself stays with stops. */
extern const char state_pointer_conflict[];

/* Whether that code, or that system call, would take it away. */
bool state_pointer_is_moved_by_code(const struct module *module);
bool state_pointer_is_wanted_by_call(const struct syscall *syscall);

/* For a stopped task that has just got its ring. */
void state_pointer_start(struct task *task);

/*
 * Leads the stopped task to its thread state, or with `is_wanted` false takes the state pointer
 * out of its registers. Returns false if it is wanted, but the program has taken its place.
 */
bool state_pointer_update(struct task *task, bool is_wanted);

/* Whether the task has faulted at a hook for want of its state pointer. */
bool state_pointer_has_faulted(struct task *task, const siginfo_t *info);

/*
 * Fills in its part of a new thread state, and once that is written, lets the thread find it.
 * `through` is stopped.
 */
void state_pointer_fill(const struct ring *ring, struct thread_state *thread_state);
void state_pointer_publish(struct task *through, const struct ring *ring);

/* The task is about to make a new thread or process run. */
void state_pointer_renew(struct task *task);

/* The task has left its space. */
void state_pointer_drop(struct task *task);

#endif
