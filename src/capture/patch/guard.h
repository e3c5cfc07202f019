/*
 * The agent makes mmap, munmap and their like by itself, unless they name *guarded* memory: one of
 * strata's mappings, or code that may be patched. Those calls stop, so that strata can give way.
 *
 * Threads read the table while it changes. So a range is only ever added or widened, with single
 * stores, and a table that is full guards more than it has to. That costs only stops.
 */
#ifndef STRATA_PATCH_GUARD_H
#define STRATA_PATCH_GUARD_H

#include "capture/ptrace/task.h"

/* Brings the table up to date with the journal and the modules. False if it can't be written. */
bool guard_update(struct task *task);

#endif
