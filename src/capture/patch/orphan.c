#include "capture/patch/orphan.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "capture/patch/agent.h"
#include "capture/patch/dispatch.h"
#include "capture/probe/code.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/lifeline.h"
#include "capture/remote/memory.h"
#include "capture/remote/sandbox.h"
#include "capture/remote/trap_signal.h"
#include "capture/syscall/interrupt.h"

#define IN_UNDOING(member) offsetof(struct agent_tables, undoing.member)

/* To try calls out under a container's filter costs more than a short command should pay. */
enum { STOPS_BEFORE_TRIALS = 64 };

/* Without a lifeline, the agent is given a word that is never zero: the one that names it. */
bool orphan_prepare(struct task *task)
{
	struct agent *agent = agent_of(task);

	agent->has_lifeline = dispatch_is_supported() && lifeline_attach(task, AGENT_LIFELINE);

	uint64_t word = agent->has_lifeline ? AGENT_LIFELINE : AGENT_TABLES + IN_UNDOING(lifeline);

	return agent_write_tables(task, IN_UNDOING(lifeline), &word, sizeof word);
}

static bool describe(struct task *task, const struct module *module, struct changed_code *changed)
{
	changed->range = (struct range){ module->start, module->end };
	return !module->has_own_pages &&
	       memory_peek(task, module->start, &changed->first, sizeof changed->first) &&
	       memory_peek(task, module->end - sizeof changed->last, &changed->last,
			   sizeof changed->last);
}

/* Returns false if discarding pages would not give the program its own code back. */
static bool write_undoing(struct task *task)
{
	struct changed_code all[CHANGED_CODE_MAX];
	uint64_t count = 0;

	VEC_FOR_EACH (module, &code_of(task)->modules)
		if (module->is_changed &&
		    (count == CHANGED_CODE_MAX || !describe(task, module, &all[count++])))
			return false;
	return agent_write_tables(task, IN_UNDOING(code), all, count * sizeof all[0]) &&
	       agent_write_tables(task, IN_UNDOING(count), &count, sizeof count);
}

static bool may_discard(const struct task *task, int advice)
{
	struct sandbox_query query = {
		.number = SYS_madvise,
		.args = { [2] = advice },
		.unknown = ~UNKNOWN_ARGUMENT(2),
	};

	return sandbox_allows(task, &query);
}

/* A handler would return into the middle of an instruction. Go's ends the program instead. */
static bool would_survive_trap(struct task *task)
{
	const struct code *code = code_of(task);
	bool has_agent = task_space(task)->agent && agent_of(task)->is_installed;

	if (!trap_signal_is_caught(task->process, SIGTRAP) &&
	    !(has_agent && trap_signal_is_caught(task->process, SIGSYS)))
		return false;

	const struct module *main_module = code ? code_module_at(code, code->entry) : NULL;

	return !main_module || !image_is_go(main_module->image);
}

/* The task's own options are set as it goes on. A thread that sleeps would keep its old ones. */
static void unbind_others(const struct task *task)
{
	SPACE_FOR_EACH_TASK (other, task_space(task))
		if (!task_is_stopped(other) && task_is_bound(other) &&
		    !other->seccomp.is_filtered && other->life != TASK_EXITING)
			task_interrupt(other);
}

/*
 * A thread that was running when the agent came faults at its first hook, and only the tracer can
 * mend that. Each such thread is asked to stop, once, so that it gets its state pointer.
 */
static bool all_have_state_pointers(struct task *task)
{
	struct agent *agent = agent_of(task);
	bool have_all = true;

	if (agent->state_pointers == POINTERS_GIVEN)
		return true;
	SPACE_FOR_EACH_TASK (other, task_space(task)) {
		if (other->patch.state_pointer || other->life == TASK_EXITING)
			continue;
		if (agent->state_pointers == POINTERS_SUMMONED)
			return false;
		have_all = false;
		if (!task_is_stopped(other) && other->life != TASK_NEW)
			task_interrupt(other);
	}
	agent->state_pointers = have_all ? POINTERS_GIVEN : POINTERS_SUMMONED;
	return have_all;
}

/* Tells the agent what to discard, and returns whether it could do without the keeper. */
static bool agent_can_be_orphaned(struct task *task)
{
	struct agent *agent = agent_of(task);
	uint64_t edition = code_of(task)->edition + 1;

	if (agent->has_lifeline && agent->undoing_edition != edition) {
		agent->undoing_edition = edition;
		agent->can_undo = write_undoing(task);
	}
	return agent->can_undo && !agent->refusal && may_discard(task, MADV_DONTNEED) &&
	       may_discard(task, ADVICE_POPULATE_READ) && all_have_state_pointers(task);
}

/* A call that the filter lets by needs no stop, so only a thread that has dispatch knocks. */
bool orphan_may_knock(struct task *task)
{
	static const long calls[] = { SYS_rt_sigaction, SYS_getpid, SYS_gettid,
				      SYS_rt_tgsigqueueinfo };

	if (!task->patch.is_dispatched || task->seccomp.is_filtered ||
	    !agent_of(task)->has_lifeline)
		return false;
	if (!task->process->sandbox)
		return true;
	if (task->stops < STOPS_BEFORE_TRIALS)
		return false;
	for (size_t i = 0; i < ARRAY_LENGTH(calls); i++)
		if (!sandbox_allows(task, &(struct sandbox_query){ calls[i], .unknown = ~0U }))
			return false;
	return true;
}

bool orphan_is_knock(const siginfo_t *info)
{
	return (info->si_signo == SIGURG || info->si_signo == SIGWINCH) &&
	       info->si_errno == KNOCK_ERRNO;
}

void orphan_update(struct task *task)
{
	struct space *space = task_space(task);
	bool could_be_orphaned = space->can_be_orphaned;

	if (!space->is_altered || task->life == TASK_EXITING || task->seccomp.is_filtered)
		return;

	bool has_agent = space->agent && space->agent->is_installed;

	space->can_be_orphaned = !space->is_stuck && !would_survive_trap(task) &&
				 (has_agent ? agent_can_be_orphaned(task) : tracer.rescuer != 0);
	if (space->can_be_orphaned && !could_be_orphaned && space->tasks > 1)
		unbind_others(task);
}
