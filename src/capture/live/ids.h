/*
 * The ids of a pid namespace below ours. A tracee's calls hold the numbers of its own namespace,
 * and this finds ours for the same thread, process group or session, whether or not that is traced.
 */
#ifndef STRATA_LIVE_IDS_H
#define STRATA_LIVE_IDS_H

#include <stdbool.h>
#include <sys/types.h>

#include "core/event/attributes.h"

/* Whether the thread `viewer` is known to be in another pid namespace than ours. */
bool ids_are_foreign(pid_t viewer);

/* Our id for what such a thread knows as `id`, or 0 if there is none. */
pid_t ids_translate(pid_t viewer, enum id_kind kind, pid_t id);

#endif
