/*
 * The journal of what strata has mapped in one address space. Nothing is mapped or unmapped in a
 * tracee but through it, and it keeps these rules:
 *
 * - No address is taken to be free. A mapping is strata's only if strata's own mmap returned it.
 * - A mapping is made only if the tracee's seccomp filters would also let it be unmapped.
 * - Nothing is mapped where the stack may grow, or when the program is near a limit on memory.
 * - strata's mappings are never left locked, so they take nothing from RLIMIT_MEMLOCK.
 *
 * When the program wants what strata holds, all of it is unmapped: see capture/keeper/yield.h.
 * Changes to the program's code are recorded with their sites: see capture/probe/bytes.h.
 */
#ifndef STRATA_REMOTE_JOURNAL_H
#define STRATA_REMOTE_JOURNAL_H

#include "capture/ptrace/limits.h"
#include "capture/ptrace/task.h"
#include "core/base/alloc.h"
#include "range.h"

struct journal_mapping {
	struct range range;
	uint64_t made_at; /* By tracer.clock. */
};

struct journal {
	VEC(struct journal_mapping) mappings;
	uint64_t changed_at; /* When the mappings or the limits last changed, by tracer.clock. */
	pid_t reserved_for;  /* The task that strata gave way to, until its call has been made. */
	bool has_new_limit;  /* journal_is_limited has become true: see yield_watch_limits. */

	/* These are known while there are mappings. */
	struct limits limits;
	struct range heap;
	struct range stack_reach; /* Where the stack could grow if it had no limit. */
};

/* Gives a forked child the mappings that are sure to have been there at the fork. */
void journal_fork(struct space *child, const struct task *parent);
void journal_free(struct journal *journal);

/* Whether the stopped task can map something now. */
bool journal_can_map(const struct task *task);

/*
 * Maps private, zeroed memory at exactly `start`. Returns 0 or a negative errno: -EEXIST if the
 * range is the program's, and -EBUSY if a later stop may do.
 */
int journal_map(struct task *task, uint64_t start, uint64_t size, int protection);

/* The same for a System V segment of one page, which is attached read-only. */
int journal_attach(struct task *task, int segment, uint64_t start);

/* Has a forked child get zeros for the newest mapping, if the tracee may ask for that. */
void journal_wipe_on_fork(struct task *task);

/* Forgets a mapping that a batch has failed to make. */
void journal_strike(struct task *task, struct range range);

/*
 * No thread of the space may be in that memory, or come back to it. If the task is in private code,
 * a list of remote calls may borrow that.
 */
void journal_unmap_all(struct task *task, bool is_in_private_code);

bool journal_overlaps(const struct journal *journal, struct range range);

/* Whether the task's seccomp filters let it unmap all that there is. */
bool journal_can_unmap(struct task *task);

/* Reads the limits again. */
void journal_note_limits(struct task *task);

/* Whether every call that maps memory has to be looked at, to keep clear of a limit. */
static inline bool journal_is_limited(const struct journal *journal)
{
	return journal->mappings.count && limits_bound_memory(&journal->limits);
}

#endif
