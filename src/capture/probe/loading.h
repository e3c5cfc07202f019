/* Plants probes as code arrives: when it is mapped, relocated, or looked up by name. */
#ifndef STRATA_PROBE_LOADING_H
#define STRATA_PROBE_LOADING_H

#include "capture/probe/hit.h"

/* Probes what has been mapped since the last time. */
void loading_update(struct task *task);

/* The loader is done with every module that is mapped. */
void loading_settle(struct task *task);
bool loading_has_settled_any(void);

/* For a process that was running before: what would have been seen as it started. */
void loading_catch_up(struct task *task);

/* Plays the site's roles that concern the loader. The task is stopped there. */
void loading_hit(struct task *task, const struct hit *hit);

/* Lowers the USDT semaphores that were raised. */
void loading_undo(struct task *task);

#endif
