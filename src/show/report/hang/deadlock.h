/*
 * Finds the cycles among the waits of frozen threads.
 *
 * A wait ends if any one of its blockers acts, so a cycle alone proves nothing. A thread is stuck
 * only if all of its blockers are, and a deadlock is a cycle of stuck threads.
 */
#ifndef STRATA_REPORT_HANG_DEADLOCK_H
#define STRATA_REPORT_HANG_DEADLOCK_H

#include "core/event/wait_reason.h"

struct waiter {
	int32_t pid, tid;
	char *name;
	struct wait_reason reason;
	struct buf stack;

	/* What deadlocks_find fills in. */
	bool is_stuck; /* For good: in a deadlock, or behind one. */
	/* A deadlock could go through it unseen: whom it waits for is not known, or not traced. */
	bool has_unseen_owner;
	unsigned cycle; /* Counts from 1; 0 if it is in none. */
};

/* Its members are all stuck, or else a timeout or a doubt may yet end it. */
struct cycle {
	VEC(struct waiter *) members; /* Each waits for a later one or the first. */
};

typedef VEC(struct cycle) cycles;

/* Deadlocks come first. */
cycles deadlocks_find(struct waiter *waiters, size_t count);

#endif
