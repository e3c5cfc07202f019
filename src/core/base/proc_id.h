/*
 * /proc numbers threads as the pid namespace that mounted it does, which may be an ancestor of
 * ours. This is the one place that translates. Everywhere else an id is one of our own namespace,
 * as ptrace and kill take it. An id that has no counterpart becomes 0, which /proc never lists.
 */
#ifndef STRATA_BASE_PROC_ID_H
#define STRATA_BASE_PROC_ID_H

#include <stdbool.h>
#include <sys/types.h>

pid_t proc_id_of(pid_t tid);

/* For an id that was read from /proc, as a name or in a file. */
pid_t proc_id_to_tid(pid_t id);

/* Fails with a message unless /proc shows the processes of our namespace. */
void proc_id_require(void);

/* While this is on, as for the length of one stop, it is looked up only once which /proc is
 * mounted. */
void proc_id_check_once(bool is_once);

#endif
