/*
 * Seccomp as the program sees it: the filters that are not ours, and the pretence that ours is not
 * there. A process with a sandbox stops at every call, and may die of a call that we make it run.
 */
#ifndef STRATA_REMOTE_SANDBOX_H
#define STRATA_REMOTE_SANDBOX_H

#include "capture/ptrace/task.h"

/* The sandbox that a command inherits from strata, or NULL. */
struct sandbox *sandbox_inherited(void);
struct sandbox *sandbox_share(struct sandbox *sandbox);
void sandbox_release(struct sandbox *sandbox);

/* A call that strata or the agent would make in the process's ABI. */
struct sandbox_query {
	uint64_t number, args[SYSCALL_ARGUMENTS];
	uint64_t ip;      /* Just after its instruction. */
	unsigned unknown; /* The values that may turn out otherwise. */
};

#define UNKNOWN_IP 1U
#define UNKNOWN_ARGUMENT(index) (2U << (index))

/* Whether the call is known to pass. A filter that can't be read or tried out allows nothing. */
bool sandbox_allows(const struct task *task, const struct sandbox_query *query);

/* If the task's call loads a filter, runs `judge` as if that were loaded already. */
void sandbox_foresee(struct task *task, void (*judge)(struct task *task));

/* Whether a filter may judge a call by where it comes from. */
bool sandbox_reads_ip(const struct process *process);

/* At the first stop of a thread that we attached to: reads its filters, if the kernel lets us. */
void sandbox_learn(struct task *task);

/*
 * At the entry of seccomp() or prctl(). Returns true if the call puts the other threads, which run
 * free under our filter, under their first sandbox. They then have to stop at every call.
 */
bool sandbox_call_entered(struct task *task);

/* At its exit. Returns the result that the program is to get. */
int64_t sandbox_call_exited(struct task *task, int64_t result);

/* Kills a task that thinks it is in strict mode, if the call that it entered is forbidden there. */
void sandbox_enforce_strict(struct task *task);

/* Says so if the program that a task just ran is denied its privileges by our filter alone. */
void sandbox_explain_exec(const struct task *task);

#endif
