/* The plans of this trace, each made once, and the rules for system calls. */
#ifndef STRATA_PATCH_PLANS_H
#define STRATA_PATCH_PLANS_H

#include "capture/probe/probed.h"
#include "capture/ptrace/task.h"
#include "core/desc/planner.h"

void plans_start(const struct plan_needs *needs);

/* NULL if there is none. */
const struct plan *plans_for_syscall(uint64_t number);
const struct plan *plans_for_probed(struct probed *probed);

/* Why the agent can't make calls of this number, or NULL. */
const char *plans_syscall_refusal(uint64_t number);

/* Tells the task's agent what to do with that number, if it has not been told. */
void plans_teach_syscall(struct task *task, uint64_t number);

#endif
