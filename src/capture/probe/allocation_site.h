/*
 * Tells ATTRIBUTE_ALLOCATION_SITE. A stopped thread's stack is there to be read. On the fast path,
 * the agent copies the top of it as a call returns, and each return site learns from its walks how
 * much that must be.
 */
#ifndef STRATA_PROBE_ALLOCATION_SITE_H
#define STRATA_PROBE_ALLOCATION_SITE_H

#include "capture/ptrace/task.h"
#include "capture/symbols/unwind.h"

/* The first is for a stopped task. The second starts from a copy of its stack. */
bool allocation_site_tell(struct task *task, struct buf *answer);
void allocation_site_find(struct task *task, struct unwind_start start, struct buf *answer);

#endif
