/* For --stats: how many events took each path, and where the stops were. */
#ifndef STRATA_PATCH_STATS_H
#define STRATA_PATCH_STATS_H

#include "capture/ptrace/task.h"

extern struct fast_counts {
	uint64_t syscalls, probes, patches;
} fast_counts;

/* `what` and `reason` must last. */
void stats_note_stop(struct task *task, uint64_t address, const char *what, const char *reason);
void stats_print(void);

#endif
