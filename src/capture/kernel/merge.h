/*
 * Runs the sources of the kernel's records for the stream, and finds whose each record is.
 *
 * Before the stream passes on any event, it has the sources hand over their earlier records, oldest
 * first. So a record finds its thread in the call that it was in at the time, whether that call
 * came from a stop or from the agent's ring. Times are the stream's: see stream_time_of.
 */
#ifndef STRATA_KERNEL_MERGE_H
#define STRATA_KERNEL_MERGE_H

#include "capture/ptrace/tracer.h"

/* All of these run in the keeper. Only next_ns and take are needed. */
struct kernel_source {
	/* The stream has started, and has no threads yet. */
	void (*start)(void);
	/* A launched task has yet to run exec. A born one has inherited what its parent had. */
	void (*task_shown)(struct task *task, enum attach_cause cause);
	/* A shown task has a new image. */
	void (*task_ran_exec)(struct task *task);
	/* Looks for new records: next_ns need not know of any that were made since. */
	void (*refresh)(void);
	/* When its oldest record was made, or FOREVER. */
	uint64_t (*next_ns)(void);
	/* Uses up that record, by stream_enter and stream_exit, or by merge_lose. */
	void (*take)(void);
	/*
	 * No records have come lately. Returns true if it will wake the keeper for the next, and so
	 * needs no polling.
	 */
	bool (*rest)(void);
	/* The stream has ended. */
	void (*stop)(void);
};

void merge_add(const struct kernel_source *source);

/* Extends the tracer, if there are sources. */
void merge_enable(void);

/* Has the keeper wake and poll the sources whenever `fd` becomes readable. */
void merge_wake_on(int fd);

/* What the keeper is to wait on for that, or 0 if there is nothing. */
int merge_wake_fd(void);

/* The traced or observed thread of that id that is in the stream, or NULL. */
struct thread *merge_thread_find(pid_t tid);

/* Whose record it is. NULL if the thread is not shown, or was in one of strata's stops then. */
struct thread *merge_thread_at(pid_t tid, uint64_t time_ns);

/* The task of a thread that one of those two has found, or NULL if it is an observed one. */
static inline struct task *merge_task_of(struct thread *thread)
{
	return thread->is_observed ? NULL : CONTAINER_OF(thread, struct task, thread);
}

/* Says in any shown thread that `count` records are missing here. 0 means an unknown number. */
void merge_lose(uint64_t count, const char *reason);

/* A symbol that lasts, with a copy of the name. */
struct symbol *merge_symbol_new(enum layer layer, const char *name);

/* Visits all that have been made. */
void merge_visit_symbols(void (*visit)(const struct symbol *symbol));

/* A call of a symbol with clear registers. stream_enter nests it in whatever its thread is in. */
struct call *merge_call_new(const struct symbol *symbol);

#endif
