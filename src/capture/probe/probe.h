/*
 * Breakpoints for library calls, functions and USDT, and the walking of stacks. These are the
 * functions that the keeper calls; capture/probe/trap.h has those for a stop at a breakpoint.
 */
#ifndef STRATA_PROBE_PROBE_H
#define STRATA_PROBE_PROBE_H

#include "capture/probe/options.h"
#include "capture/ptrace/task.h"

struct probe;

/* NULL if nothing is to be probed. */
extern const struct probe_options *probe_options;

void probe_enable(const struct probe_options *options, bool with_stacks);

/* Says, once for each, that what `probe` would show can't be traced. */
void probe_explain(const struct probe *probe, const char *why);

/* After an exec or an attach. If the first returns true, the second plants the breakpoints. */
bool probe_space_open(struct task *task);
void probe_space_plant(struct task *task);

/* The parent is stopped. A forked child has its own space, and may be running. */
void probe_task_born(struct task *child, struct task *parent);

/* Before the stop is dispatched. */
void probe_task_stopped(struct task *task);

/* task->syscall holds the call. At the entry it has not been shown yet. */
void probe_syscall_entered(struct task *task);
void probe_syscall_exited(struct task *task, int64_t result);

/* The task's open calls will never be seen to end. */
void probe_calls_abandoned(struct task *task, enum call_end end);

/* Puts the space's code back for good. Its other tasks may be running. */
void probe_space_restore(struct task *task);

/* No task of the space can run, and all that we have mapped in it is about to be unmapped. */
void probe_space_vacate(struct task *task);
void probe_space_free(struct space *space);

/* Answers for the live reader, or returns false if the attribute is not known here. */
bool probe_tell(struct task *task, enum attribute attribute, struct buf *answer);

/* Names the patterns that have matched nothing. */
void probe_report_unmatched(void);
void probe_print_stats(void);

#endif
