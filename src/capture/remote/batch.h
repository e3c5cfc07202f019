/*
 * A batch gathers many changes to one space, and makes them together. A new process gets some
 * thousand small writes and a dozen mappings. As a batch, they take one write for each page and one
 * stop.
 *
 * Between batch_begin and batch_end, memory_poke writes to copies of the tracee's pages, and
 * memory_peek reads those. That is right only while nothing can run in the space, so a batch is
 * refused if the space has another task that is awake. strata's own pages are written before the
 * program's, so a jump never leads to code that is not there yet.
 *
 * In a new image, before its first instruction, a batch also puts off remote calls whose results
 * are foreseen. If one of those turns out otherwise, nothing is written, and the caller has to
 * forget all that it did during the batch.
 */
#ifndef STRATA_REMOTE_BATCH_H
#define STRATA_REMOTE_BATCH_H

#include "capture/ptrace/task.h"
#include "range.h"

/* Returns false if there is a batch already, or can't be one. Then batch_end is not called. */
bool batch_begin(struct task *task);

/* Returns false if a call that was put off has failed, so that nothing was written. */
bool batch_end(struct task *task);

/* Makes what has been gathered so far. It must come before any other remote call. */
void batch_flush(struct task *task);

bool batch_defers_calls(const struct task *task);

/* The task's seccomp filters must allow the call. Unless `maps` is empty, it maps zeros there. */
void batch_defer_call(const char *name, const uint64_t args[SYSCALL_ARGUMENTS], uint64_t result,
		      struct range maps);

/* For capture/remote/memory.c. */
bool batch_is_open(const struct task *task);
bool batch_peek(struct task *task, uint64_t address, void *into, size_t size);
bool batch_poke(struct task *task, uint64_t address, const void *bytes, size_t size);

#endif
