/* Answers a decoder's questions from the live system. */
#ifndef STRATA_LIVE_READER_H
#define STRATA_LIVE_READER_H

#include <sys/types.h>

#include "core/base/buf.h"
#include "event.h"

/* `self` is a task's. What depends on the task's state is answered only while it is stopped. */
size_t live_reader_ask(struct live_reader *self, enum attribute attribute, uint64_t key,
		       uint8_t *into, size_t size, int *error);

/*
 * Of a thread that is not traced, only names are looked up, since its memory and registers are not
 * ours to read. Appends the answer and returns 0, or returns an errno. `limit` cuts a command line.
 */
int live_tell_untraced(pid_t tid, enum attribute attribute, uint64_t key, size_t limit,
		       struct buf *answer);

#endif
