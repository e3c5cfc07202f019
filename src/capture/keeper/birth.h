/*
 * New tasks. A child is adopted at its parent's event stop, where it inherits what we know of the
 * parent. The child's own first stop may be reported earlier, and is then held back.
 */
#ifndef STRATA_KEEPER_BIRTH_H
#define STRATA_KEEPER_BIRTH_H

#include "capture/ptrace/task.h"
#include "capture/ptrace/wait.h"

/* Around clone and clone3: a child that asks not to be traced must be, if it has code of ours. */
void birth_clone_entered(struct task *task);
void birth_clone_exited(struct task *task);

/* At the parent's stop for a fork, vfork or clone. */
void birth_reported(struct task *parent);

/* Keeps the status of a child whose birth has not been reported yet. */
void birth_hold_status(const struct waited *waited);

/* At any task's first stop. */
void birth_first_stop(struct task *task);

/* A task that is killed within a fork never reports its child, but still has it. */
void birth_adopt_unreported(struct task *parent);

/* The same for a child that has another parent by now, and whose moment of birth is not known. */
void birth_adopt_orphans(struct task *dead);

#endif
