/* Tells FACT_LOOKUP, by walking a path as the kernel would for a thread. */
#ifndef STRATA_TRACE_LOOKUP_H
#define STRATA_TRACE_LOOKUP_H

#include "event/lookup.h"
#include "trace/task.h"

/* Appends the fact and returns 0, or returns an errno. */
int lookup_tell(const struct task *task, const struct lookup_question *question,
		struct buf *answer);

#endif
