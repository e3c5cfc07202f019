/* The plans of this trace, each made once, and the rules for system calls. */
#ifndef STRATA_PATCH_PLANS_H
#define STRATA_PATCH_PLANS_H

#include "capture/probe/probed.h"
#include "capture/ptrace/task.h"
#include "core/desc/planner.h"
#include "ring.h"

void plans_start(const struct plan_needs *needs);

/* NULL if there is none. */
const struct plan *plans_for_syscall(uint64_t number);
const struct plan *plans_for_probed(struct probed *probed);

/* The needs that hold for a call in the agent. They are worked out at the first use. */
unsigned plans_policy_needs(void);

/* The agent's rule for a call, from its policy. `plan` is an offset in the agent's tables. */
struct syscall_rule plans_rule(uint64_t number, unsigned needs, uint32_t plan);

/* Why the agent can't make calls of this number, or NULL. */
const char *plans_syscall_refusal(uint64_t number);

/* Tells the task's agent what to do with that number, if it has not been told. */
void plans_teach_syscall(struct task *task, uint64_t number);

/* Whether the call's plan has yet to be made, and is not worth that for a few calls. */
bool plans_is_costly(uint64_t number);

/* Whether most programs make that system call, or one in this trace has. */
bool plans_is_common(uint64_t number);

#endif
