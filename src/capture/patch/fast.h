/*
 * The fast path, which traces hot calls inside the process, as the keeper sees it.
 *
 * While a thread runs, the agent owns its thread state. At the start of each stop its ring is
 * drained and the agent is aborted, so the rest of the keeper never finds a thread in the agent.
 * At the end of the stop, the thread state is brought in step with what the keeper knows.
 */
#ifndef STRATA_PATCH_FAST_H
#define STRATA_PATCH_FAST_H

#include <signal.h>

#include "capture/ptrace/options.h"
#include "capture/syscall/syscall.h"
#include "core/desc/planner.h"

struct trap;

/* Why the agent can't be used for this trace, or NULL. It is the value for `agent_refusal`. */
const char *fast_refusal(const struct trace_options *options);

void fast_enable(const struct trace_options *options, const struct plan_needs *needs);

/* Before the stop is dispatched, and also for a task that has died or run exec. */
struct syscall_end patch_task_stopped(struct task *task);

/* Last before the task goes on. */
void patch_task_resumes(struct task *task);

/* As trap_claim, for the signals of the agent and of syscall user dispatch. */
bool patch_claim_signal(struct task *task, siginfo_t *info, struct trap *trap);

/* After trap_fire. It may put a jump in place of the trap. */
void patch_trap_fired(struct task *task, const struct trap *trap);

/* Before any process is traced. */
void patch_start(void);

/* At the end of an exec, or at an attach, after any breakpoints are planted. */
void patch_image_starts(struct task *task);

/* Forgets all that that did, since its batch has failed. */
void patch_image_starts_over(struct task *task);

/* Whether the agent has to be gone before the call in task->syscall is made. */
bool patch_call_conflicts(struct task *task);

/* These follow their namesakes of capture/probe/probe.h. */
void patch_syscall_entered(struct task *task);
void patch_syscall_exited(struct task *task, int64_t result);
void patch_task_born(struct task *child, struct task *parent);
void patch_space_free(struct space *space);

/* These precede their namesakes, since the agent's jumps lead into the breakpoints' stubs. */
void patch_space_restore(struct task *task);
void patch_space_vacate(struct task *task);

/* At its exit event stop. */
void patch_task_exits(struct task *task);

/* The task is about to step over a breakpoint, which may be on a system call. */
void patch_task_steps(struct task *task);

/* Gives the stopped task's thread pointer and syscall user dispatch back to the program. */
void patch_task_released(struct task *task);

/* Frees the task's ring. The task has died, has run exec, or will not enter the agent again. */
void patch_task_forget(struct task *task);

/* Drains the rings between stops. Returns how long they can be left alone. */
uint64_t patch_poll(void);

/* The trace is about to end. */
void patch_finish(void);
void patch_print_stats(void);

#endif
