/*
 * The system's processes and their descriptors, for finding who is at the other end of a wait.
 * Each list is read from /proc once, when it is first needed.
 */
#ifndef STRATA_LIVE_WAITS_CENSUS_H
#define STRATA_LIVE_WAITS_CENSUS_H

#include <sys/types.h>

#include "core/event/wait_reason.h"

struct resident {
	pid_t pid, parent, group;
	bool is_zombie;
	bool is_closed; /* Its descriptors can't be listed. Known after census_holders. */
};

struct holder {
	pid_t pid, tid; /* The descriptor is read through `tid`, a thread that is alive. */
	int fd;
	const struct holder *next;
};

size_t census_residents(const struct resident **residents);

/* Has the processes listed anew. Not for use once descriptors have been. */
void census_forget(void);

/* The descriptors that /proc links to `target`, such as pipe:[1234]. */
const struct holder *census_holders(const char *target);

/* Whether a parent or child of the process may hold descriptors that the census lacks. */
bool census_has_closed_kin(pid_t pid);

/* Adds a thread, or with `tid` 0 a process, unless the wait reason has it already. */
void census_add_blocker(struct wait_reason *wait_reason, pid_t pid, pid_t tid);

#endif
