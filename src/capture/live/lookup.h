/* Tells ATTRIBUTE_LOOKUP, by walking a path as the kernel would for a thread. */
#ifndef STRATA_LIVE_LOOKUP_H
#define STRATA_LIVE_LOOKUP_H

#include "capture/ptrace/task.h"
#include "core/event/lookup.h"

/* Appends the attribute and returns 0, or returns an errno. */
int lookup_tell(const struct task *task, const struct lookup_question *question,
		struct buf *answer);

#endif
