/* Asks where the paths of a call lead, with the call's own rule for a link at a path's end. */
#ifndef STRATA_REPORT_FILES_LOOKUPS_H
#define STRATA_REPORT_FILES_LOOKUPS_H

#include "core/event/lookup.h"
#include "show/report/model/processes.h"

/*
 * The calls that change where paths lead, as a SET. They are stops, and the agent's rings are
 * drained before any stop is handled. So a call that the agent recorded can be asked about late,
 * and still gets the answer of its own time. openat2 is here since it may bring its own root.
 */
#define LOOKUP_STOPS                                                                               \
	"mkdir*,rmdir,unlink*,rename*,link*,symlink*,*mount*,chdir,fchdir,chroot,"                 \
	"pivot_root,setns,unshare,execve,execveat,openat2"

/* Whether the kernel looks that argument up. The text of a new link only looks like a path. */
bool argument_is_looked_up(struct event_context *context, const struct argument *argument);

/*
 * Each gives the steps of an ATTRIBUTE_LOOKUP, and none if it was not captured. A path has to be
 * asked about at the call's entry, before the call changes anything. The answer can be had again at
 * exit.
 */
struct cursor lookup_of_path(struct event_context *context, const struct argument *path);

/* For the file that the process runs, and its loader. */
struct cursor lookup_of_program(struct event_context *context);

#endif
