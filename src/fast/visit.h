/* A *visit* lasts from a hook's first instruction until the agent is left. Each machine has its
 * own. */
#ifndef STRATA_FAST_VISIT_H
#define STRATA_FAST_VISIT_H

#include "fast/agent.h"

struct visit {
	const struct hook *hook;
	enum stage stage;
	int64_t result;      /* From STAGE_RETURNED on. */
	bool may_be_rewound; /* It is at a system call that the kernel may have interrupted. */
};

/*
 * If the stopped task is on a visit, says how far it has come, and gives it back the program's
 * registers but for the instruction pointer. Its ring's state must be fresh.
 */
bool visit_undo(struct task *task, struct visit *visit);

/* The hook for which a thread with these registers, by DWARF number, makes a system call. Or NULL.
 */
const struct hook *visit_calling_hook(const struct task *task, const uint64_t *regs);

/* For a thread that is `at` that offset in the agent, past the label `saved`. */
static inline void visit_read_stage(struct visit *visit, const struct block_state *state,
				    uint64_t at, int64_t live_result)
{
	bool has_just_returned =
		at >= agent_labels()->returned && at < agent_labels()->result_saved;

	visit->stage = has_just_returned ? STAGE_RETURNED : state->commit & STAGE_MASK;
	visit->result = has_just_returned ? live_result : (int64_t)state->result;
}

#endif
