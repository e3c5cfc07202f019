/* The attributes that take symbols to answer: errno, stacks, and who uses environ. */
#ifndef STRATA_PROBE_ATTRIBUTES_H
#define STRATA_PROBE_ATTRIBUTES_H

#include "capture/ptrace/task.h"
#include "capture/symbols/unwind.h"

/* What to add to the thread pointer to find errno. False if that is not known. */
bool attributes_errno_offset(struct task *task, uint64_t *offset);

bool attributes_tell_errno(struct task *task, struct buf *answer);
bool attributes_tell_environ_readers(struct task *task, struct buf *answer);
bool attributes_tell_stack(struct task *task, struct buf *answer);

/* Where a stopped thread's stack starts. */
struct unwind_start attributes_unwind_start(struct task *task);

#endif
