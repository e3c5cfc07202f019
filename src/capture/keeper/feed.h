/*
 * Connects the keeper to core/stream, which knows nothing of tasks or options. Whatever else in
 * capture has to happen when the stream starts or ends, or when a task joins it, happens here.
 */
#ifndef STRATA_KEEPER_FEED_H
#define STRATA_KEEPER_FEED_H

#include "capture/ptrace/task.h"

/* `roots` is the number of processes that are launched or named with -p. */
void feed_start(struct consumer *consumer, uint32_t roots);
void feed_end(void);

/* Adds the task to the stream, with `attach` as its first event. */
void feed_show(struct task *task, struct event attach);

/* Says that events are missing here: in that task, or in any other if it is not shown. */
void feed_lose(struct task *task, uint64_t count, const char *reason);

#endif
