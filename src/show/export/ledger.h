/*
 * Puts each thread's time under its name in a tree of stacks.
 *
 * A thread starts with a name that it did not choose, its parent's or its program's, and its first
 * calls are open by the time it names itself. So its stacks are gathered in a tree of their own,
 * and move under a heading only when that is certain: when it ends, runs exec or is renamed again.
 * The first name that it takes thus covers all its time until then. A call that is open at a later
 * rename has its own time counted under the name that the thread has when it ends. Threads of one
 * name share a heading, so memory grows only with the threads that are alive.
 */
#ifndef STRATA_EXPORT_LEDGER_H
#define STRATA_EXPORT_LEDGER_H

#include "show/export/roster.h"
#include "show/export/tree.h"

/* Set the first two, and leave the rest zero. */
struct ledger {
	struct tree *tree;
	bool names_processes; /* A thread's heading lies under one for its process. */
	struct map accounts;  /* By tid. */
};

/* Give it every event, with what roster_take returned. EVENT_END finishes the tree. */
void ledger_take(struct ledger *ledger, const struct member *thread, const struct event *event);

/* Counts a call of `name` that takes no time, where the thread of the latest event is. */
void ledger_count(struct ledger *ledger, const struct member *thread, const char *name);

#endif
