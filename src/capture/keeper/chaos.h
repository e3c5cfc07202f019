/*
 * --chaos: now and then a thread is held at a call's entry or return, while the others run on.
 *
 * Each thread draws from a sequence of its own, which follows from the seed and from its position
 * in the family tree. What one thread is dealt thus never depends on how it interleaves with
 * others.
 */
#ifndef STRATA_KEEPER_CHAOS_H
#define STRATA_KEEPER_CHAOS_H

#include "capture/ptrace/task.h"

/* At the entry or return of a call that is shown. May set the task's delay. */
void chaos_visit(struct task *task, struct call *call);

void chaos_birth(struct task *child, struct task *parent);

#endif
