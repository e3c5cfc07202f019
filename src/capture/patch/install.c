#include "capture/patch/install.h"

#include <stdlib.h>

#include "capture/patch/agent.h"
#include "capture/patch/dispatch.h"
#include "capture/patch/guard.h"
#include "capture/patch/lessons.h"
#include "capture/patch/plans.h"
#include "capture/patch/rings.h"
#include "capture/patch/screen.h"
#include "capture/patch/state_pointer.h"
#include "capture/probe/modules.h"
#include "capture/probe/shadow.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/batch.h"
#include "capture/remote/journal.h"
#include "capture/remote/sandbox.h"
#include "capture/remote/trap_signal.h"
#include "capture/syscall/allstop_request.h"
#include "capture/syscall/syscall.h"

/* Each step is taken when the stops so far have cost about as much as it will. */
enum { SITE_STOPS = 4, SPACE_STOPS_PER_SITE_STOP = 40 };
enum { CODE_BYTES_PER_SITE_STOP = 96 << 10 }; /* All the code is searched first. */

unsigned long site_stops = SITE_STOPS;
static const char *trace_refusal;

const char install_shadow_refusal[] = "the program has a shadow stack";

void install_start(const char *refusal)
{
	const char *setting = getenv("STRATA_PROMOTE_AFTER");

	trace_refusal = refusal;
	if (setting)
		site_stops = strtoul(setting, NULL, 10);
}

const char *install_refusal(struct task *task)
{
	const struct space *space = task_space(task);

	if (trace_refusal)
		return trace_refusal;
	if (task->process->abi != ABI_NATIVE)
		return "the agent is for 64-bit programs";
	if (space->is_restored || task->birth.is_launching || task->seccomp.is_strict)
		return "its code is left alone";
	if (space->has_untraced_threads || space->hidden_children)
		return "some of its threads are not traced; use -f";
	return agent_of(task)->refusal;
}

static const char *space_prepare(struct task *task)
{
	if (shadow_stack_is_on(task))
		return install_shadow_refusal;
	if (dispatch_is_taken(task))
		return "the program dispatches its own system calls";
	if (!trap_signals_can_repair(task))
		return "its seccomp filter would keep strata from mending a signal's action";
	if (!task->ring && !ring_assign(task))
		return "it has too many threads";
	if (!screen_passes(task))
		return state_pointer_conflict;
	/* It takes milliseconds, and the first remote call binds the task to the keeper. */
	plans_make_common();
	return agent_install(task);
}

static uint64_t code_size(const struct task *task)
{
	struct maps maps = { 0 };
	uint64_t size = 0;

	maps_read(&maps, task->tid);
	VEC_FOR_EACH (mapping, &maps.all)
		if (mapping->is_executable && mapping->inode)
			size += mapping->end - mapping->start;
	maps_free(&maps);
	return size;
}

bool install_count_stop(struct task *task)
{
	struct agent *agent = agent_of(task);
	uint64_t least = site_stops * SPACE_STOPS_PER_SITE_STOP;

	if (agent->is_installed)
		return true;
	if (agent->stops++ == least)
		agent->stops_due =
			least + site_stops * (code_size(task) / CODE_BYTES_PER_SITE_STOP);
	return agent->stops > MAX(least, agent->stops_due);
}

bool install_can_work(const struct task *task)
{
	return journal_can_map(task) && !task_space(task)->lenders;
}

static bool modules_learn(struct task *task)
{
	if (!code_open(task)) {
		agent_retire(task, "its memory is closed to you");
		return false;
	}
	modules_update(task, task->life == TASK_AFTER_EXEC);
	return true;
}

/* The modules must be known. */
static void space_install(struct task *task)
{
	const char *refusal = space_prepare(task);

	if (refusal) {
		agent_retire(task, refusal);
		return;
	}

	bool is_batched = batch_begin(task);

	lessons_teach_rules(task);
	lessons_apply(task);
	guard_update(task);
	if (is_batched)
		batch_end(task);
}

bool install_now(struct task *task)
{
	if (!agent_of(task)->is_installed && modules_learn(task))
		space_install(task);
	return !agent_of(task)->refusal;
}

static bool screen_is_due(const struct task *task)
{
	return !site_stops || screen_is_earned(task);
}

/* Probes and stacks need each library as it comes, and only arch_prctl tells of the last one. */
static bool libraries_can_wait(struct task *task)
{
	const struct module *first = code_module_at(code_of(task), regs_ip(task_regs(task)));

	return first && image_is_loader(first->image) && !tracer.alters_all &&
	       !tracer.options->stacks && syscall_number(ABI_NATIVE, "arch_prctl") >= 0;
}

void install_at_exec(struct task *task)
{
	bool has_use = tracer.alters_all || !task_needs_stops(task) || dispatch_is_supported();

	if (!task->thread.is_shown || !has_use || install_refusal(task) ||
	    !install_can_work(task) || sandbox_reads_ip(task->process) || !modules_learn(task) ||
	    !screen_is_due(task))
		return;
	space_install(task);
	if (agent_of(task)->refusal)
		return;
	rings_map_first(task);
	agent_of(task)->is_loading = libraries_can_wait(task);
}

void install_for_new_code(struct task *task)
{
	struct agent *agent = agent_of(task);

	agent->is_loading = false;
	if (!agent->is_installed || agent->refusal)
		return;
	if (!tracer.alters_all)
		modules_update(task, true);
	agent->guarded_at = 0;
	if (!screen_is_due(task)) {
		allstop_request(task, JOB_VACATE);
	} else if (!screen_passes(task)) {
		agent_retire(task, state_pointer_conflict);
	} else if (!install_refusal(task) && !task_space(task)->lenders) {
		bool is_batched = batch_begin(task);

		lessons_apply(task);
		guard_update(task);
		if (is_batched)
			batch_end(task);
	}
}
