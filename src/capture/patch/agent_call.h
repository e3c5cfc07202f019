/*
 * An *agent call* lasts from a hook's first instruction until the agent is left. Each machine has
 * its own code to take a thread out of one.
 */
#ifndef STRATA_PATCH_AGENT_CALL_H
#define STRATA_PATCH_AGENT_CALL_H

#include "capture/patch/agent.h"

struct agent_call {
	const struct hook *hook;
	enum stage stage;
	int64_t result;      /* From STAGE_RETURNED on. */
	bool may_be_rewound; /* It is at a system call that the kernel may have interrupted. */
};

/*
 * If the stopped task is in an agent call, says how far it has come, and gives it back the
 * program's registers but for the instruction pointer. Its progress must be freshly read.
 */
bool agent_call_undo(struct task *task, struct agent_call *agent_call);

/*
 * The hook for which a thread with these registers, by DWARF number, makes a system call. Or NULL.
 */
const struct hook *agent_call_hook(const struct task *task, const uint64_t *regs);

/* For a thread that is `at` that offset in the agent, past the label `saved`. */
static inline void agent_call_read_stage(struct agent_call *agent_call,
					 const struct thread_progress *progress, uint64_t at,
					 int64_t live_result)
{
	bool has_just_returned =
		at >= agent_labels()->returned && at < agent_labels()->result_saved;

	agent_call->stage = has_just_returned ? STAGE_RETURNED : progress->commit & STAGE_MASK;
	agent_call->result = has_just_returned ? live_result : (int64_t)progress->result;
}

#endif
