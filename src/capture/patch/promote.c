#include "capture/patch/promote.h"

#include <stdlib.h>

#include "capture/patch/agent.h"
#include "capture/patch/dispatch.h"
#include "capture/patch/guard.h"
#include "capture/patch/ingest.h"
#include "capture/patch/lessons.h"
#include "capture/patch/plans.h"
#include "capture/patch/rings.h"
#include "capture/patch/screen.h"
#include "capture/patch/state_pointer.h"
#include "capture/patch/stats.h"
#include "capture/probe/jump.h"
#include "capture/probe/modules.h"
#include "capture/probe/shadow.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/batch.h"
#include "capture/remote/journal.h"
#include "capture/remote/memory.h"
#include "capture/remote/sandbox.h"
#include "capture/remote/trap_signal.h"
#include "capture/syscall/allstop_request.h"
#include "capture/syscall/syscall.h"

/* Each step is taken when the stops so far have cost about as much as it will. */
enum { SITE_STOPS = 4, SPACE_STOPS_PER_SITE_STOP = 40, INTRUSIONS_MAX = 8 };
enum { CODE_BYTES_PER_SITE_STOP = 96 << 10 }; /* All the code is searched first. */

static const char not_hot[] = "it was not hot yet";

static unsigned long site_stops = SITE_STOPS;
static const char *trace_refusal;

const char promote_shadow_refusal[] = "the program has a shadow stack";

void promote_start(const char *refusal)
{
	const char *setting = getenv("STRATA_PROMOTE_AFTER");

	trace_refusal = refusal;
	if (setting)
		site_stops = strtoul(setting, NULL, 10);
}

static const char *why_declined(const struct task *task)
{
	static const char *const reasons[DECLINE_COUNT] = {
		[DECLINE_FAULT] = "an argument is a bad address",
		[DECLINE_ROOM] = "the ring was full, or asleep after a pause",
		[DECLINE_CALLER] = "it was called from a new place, whose return had to be probed",
		[DECLINE_PLAN] = "these arguments take more than a plan can do",
		[DECLINE_STACK] =
			"its stack had a frame that was new, or that only the tracer can unwind",
		[DECLINE_SOCKET] =
			"only the tracer could tell its socket's ends, as for local datagrams",
		[DECLINE_FDINFO] =
			"only the tracer can read what an eventfd, signalfd or pidfd holds",
		[DECLINE_OUTPUTS] = "the agent no longer knew the outputs to copy",
		[DECLINE_POLICY] = "the tracer has to see this use of it",
		[DECLINE_THREAD] = "its thread has no thread pointer of its own",
	};

	return reasons[task->ring ? task->ring->progress.decline % DECLINE_COUNT : DECLINE_POLICY];
}

/* Why the space can't have the agent, as far as can be told without work. */
static const char *space_refusal(struct task *task)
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
		return promote_shadow_refusal;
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

/* Counts a stop toward the agent, and returns whether it is there or worth its price. */
static bool space_count(struct task *task)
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

static bool can_work(const struct task *task)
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

/* Returns whether the agent is there. */
static bool space_promote(struct task *task)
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

void promote_new_image(struct task *task)
{
	bool has_use = tracer.alters_all || !task_needs_stops(task) || dispatch_is_supported();

	if (!task->thread.is_shown || !has_use || space_refusal(task) || !can_work(task) ||
	    sandbox_reads_ip(task->process) || !modules_learn(task) || !screen_is_due(task))
		return;
	space_install(task);
	if (agent_of(task)->refusal)
		return;
	rings_map_first(task);
	agent_of(task)->is_loading = libraries_can_wait(task);
}

void promote_new_code(struct task *task)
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
	} else if (!space_refusal(task) && !task_space(task)->lenders) {
		bool is_batched = batch_begin(task);

		lessons_apply(task);
		guard_update(task);
		if (is_batched)
			batch_end(task);
	}
}

static const char *syscall_refusal(struct task *task)
{
	const char *refusal = space_refusal(task);

	if (refusal)
		return refusal;
	if (task->syscall.abi != ABI_NATIVE)
		return "it is a 32-bit call";
	if (task_needs_stops(task) && !dispatch_is_supported())
		return "with no filter of strata's, it takes syscall user dispatch (Linux 5.11 on "
		       "x86-64)";
	if (sandbox_reads_ip(task->process))
		return "the program's seccomp filter may ask where calls come from";
	return NULL;
}

static struct site *syscall_site(struct task *task)
{
	uint64_t address = task->syscall.ip - SYSCALL_INSTRUCTION_SIZE;
	const struct code *code = code_of(task);

	if (code && !code->knows_vdso && !agent_of(task)->is_loading &&
	    !code_module_at(code, address)) {
		modules_update(task, false);
		agent_of(task)->guarded_at = 0;
	}
	return code ? site_get(task, address) : NULL;
}

/* A call that the agent has declined is made in the trampoline. */
static bool comes_from_hook(const struct task *task, const struct site *site)
{
	return site->hook || (task->syscall.real_ip != task->syscall.ip && !site->changed_size);
}

static bool syscall_site_is_hot(const struct task *task, const struct site *site)
{
	const struct module *module = code_module_at(code_of(task), site->address);

	return site->hits > site_stops ||
	       (lessons_come_cheap(module) && !jumps_have_lead_in(code_of(task), site->address));
}

/* Returns why this call stopped. */
static const char *syscall_count(struct task *task)
{
	static unsigned long costly_stops;
	struct agent *agent = agent_of(task);
	const char *refusal = syscall_refusal(task);

	if (refusal)
		return refusal;
	if (agent->is_installed && plans_is_costly(task->syscall.number) &&
	    costly_stops++ < 2 * site_stops)
		return not_hot;
	if (agent->is_installed && (refusal = plans_syscall_refusal(task->syscall.number)))
		return refusal;
	if (!agent->is_installed) {
		task->syscall.is_awaited = space_count(task);
		return not_hot;
	}
	lessons_teach_syscall(task, task->syscall.number);
	/* If its plan needs more room, that can be mapped at the exit. */
	task->syscall.is_awaited = !agent->has_rule[task->syscall.number];

	struct site *site = syscall_site(task);

	if (!site)
		return "its code is not from a file";
	if (comes_from_hook(task, site))
		return policy_writes(policy_of(ABI_NATIVE, task->syscall.number)) &&
				       tracer.shares_output
			       ? "it may write where the trace goes"
			       : why_declined(task);
	site->hits = lessons_count_stop(task, site);
	task->syscall.is_awaited |= !site->refusal && syscall_site_is_hot(task, site);
	return site->refusal ? site->refusal : not_hot;
}

void promote_syscall_entered(struct task *task)
{
	const struct syscall *syscall = &task->syscall;
	const char *name = syscall_name(syscall->abi, syscall->number),
		   *reason = syscall_count(task);

	stats_note_stop(task, syscall->ip - SYSCALL_INSTRUCTION_SIZE, name ? name : "a system call",
			reason);
}

void promote_syscall_exited(struct task *task)
{
	bool was_installed = agent_of(task)->is_installed;

	if (!task->syscall.is_awaited || task->stop != STOP_EXIT || !can_work(task) ||
	    syscall_refusal(task) || !space_promote(task) ||
	    plans_syscall_refusal(task->syscall.number))
		return;
	lessons_teach_syscall(task, task->syscall.number);

	struct site *site = syscall_site(task);

	/* The call that has brought the agent counts as hot, unless a lesson has seen to it. */
	if (site && !was_installed && !jumps_have_lead_in(code_of(task), site->address))
		site->hits = site_stops + 1;
	if (!site || site->refusal || comes_from_hook(task, site) ||
	    !syscall_site_is_hot(task, site))
		return;
	if (lessons_survey(task, site))
		return;
	/* If the lead-in has its jump already, the program comes to the call by another way. */
	if (lessons_patch_lead_in(task, site))
		site->hits = 0;
	else if (site->hits > site_stops)
		site->refusal = lessons_patch_syscall(task, site);
}

/* The agent's note for a return is written or used up only when the agent sees it. */
static void pending_correct(struct task *task, const struct hit *hit)
{
	const struct frame *frame = ingest_expect_outputs(task, hit->site);
	uint64_t slot = hit->sp - sizeof(uint64_t);

	agent_size_stack(task, hit->site);
	if (!task->ring || !task->ring->has_thread_state)
		return;
	if (hit->follows_return && hit->site->has_outputs) {
		ring_set_pending(task->ring, slot, hit->site->address, false);
		if (CALL_PUSHES)
			memory_poke(task, slot, &(uint64_t){ 0 }, sizeof(uint64_t));
	}
	if (frame)
		ring_set_pending(
			task->ring,
			slot_at_entry(frame->call->regs[abi_registers(ABI_NATIVE)->sp_slot]),
			frame->return_address, true);
}

/* Threads keep arriving in the middle of a jump, so the next one must leave those bytes alone. */
static const char *intrusion_count(struct task *task, struct site *site)
{
	const struct site *cover = site_find(code_of(task), site->cover);
	bool follows_syscall = cover && cover->is_syscall &&
			       site->address == cover->address + SYSCALL_INSTRUCTION_SIZE;

	if (follows_syscall)
		return "the system call before it was interrupted, or under way at the patching";
	if (++site->hits > INTRUSIONS_MAX) {
		lessons_note_entered(task, site);
		jumps_remove_over(task, site->address);
	}
	return "a jump into the middle of a patch";
}

/* A return site learns at its first stops how much of the stack leads to an allocation site. */
static void probe_promote(struct task *task, struct site *site)
{
	if (tracer.options->allocation_sites && site->hits <= site_stops)
		return;
	if (site->changed_size && !site->hook && !site->cover && !site->refusal)
		site->refusal = lessons_patch_probe(task, site);
}

static const char *trap_count(struct task *task, const struct hit *hit, enum trap_cause cause)
{
	struct site *site = hit->site;
	const char *refusal = space_refusal(task);

	if (refusal)
		return refusal;
	if (cause == TRAP_DECLINED)
		return why_declined(task);
	if (site->cover)
		return intrusion_count(task, site);
	if (site->hook || !site->changed_size)
		return not_hot;
	site->hits++;
	if (space_count(task) && can_work(task) && space_promote(task) &&
	    (site_is_wanted(site) || hit->follows_return || site->hits > site_stops + 1))
		probe_promote(task, site);
	return site->refusal ? site->refusal : not_hot;
}

static const char *site_name(const struct site *site)
{
	for (size_t i = 0; i < OPENING_COUNT; i++)
		if (site->probe.openings[i])
			return site->probe.openings[i]->symbol.name;
	return site->cover ? "a patch" : "a return";
}

void promote_trap(struct task *task, const struct hit *hit, enum trap_cause cause)
{
	struct site *site = hit->site;

	if (task->thread.is_shown && !space_refusal(task))
		pending_correct(task, hit);

	const char *name = site_name(site);
	bool is_batched = agent_of(task)->is_installed && batch_begin(task);

	stats_note_stop(task, site->address, name, trap_count(task, hit, cause));
	/* The program's libraries have been bound. */
	if (site->address == code_of(task)->entry && agent_of(task)->is_installed &&
	    !space_refusal(task) && can_work(task))
		lessons_apply(task);

	const struct frame *frame = task->chain ? task->chain->top : NULL;

	/* The call that has just begun would stop again as it returns. */
	if (frame && frame->return_site && frame->call->ip == site->address &&
	    agent_of(task)->is_installed && !space_refusal(task) && can_work(task))
		probe_promote(task, frame->return_site);
	if (is_batched)
		batch_end(task);
}
