/*
 * Without CAP_SYS_PTRACE, a tracee's memory closes to its tracer when the tracee stops being
 * dumpable: by prctl, or by any change of its user or group. A descriptor that is already open
 * outlasts that. But a child that is forked afterwards would have strata's code in it, out of
 * reach. So that code is taken out before such a call is made. An untraced vfork child can close
 * its parent's memory unseen, so each fork is checked too.
 */
#ifndef STRATA_REMOTE_ACCESS_H
#define STRATA_REMOTE_ACCESS_H

#include "capture/ptrace/task.h"

/* Whether the call that the task has entered may put strata's code out of its reach. */
bool access_is_lost_by_call(const struct task *task);

/* What would keep it open, as the end of a message. */
const char *access_remedy(void);

#endif
