#include "capture/patch/promote.h"

#include "capture/patch/agent.h"
#include "capture/patch/dispatch.h"
#include "capture/patch/ingest.h"
#include "capture/patch/install.h"
#include "capture/patch/lessons.h"
#include "capture/patch/plans.h"
#include "capture/patch/rings.h"
#include "capture/patch/stats.h"
#include "capture/probe/jump.h"
#include "capture/probe/modules.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/batch.h"
#include "capture/remote/memory.h"
#include "capture/remote/sandbox.h"
#include "capture/syscall/syscall.h"

enum { INTRUSIONS_MAX = 8 };

static const char not_hot[] = "it was not hot yet";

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

static const char *syscall_refusal(struct task *task)
{
	const char *refusal = install_refusal(task);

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
		task->syscall.is_awaited = install_count_stop(task);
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

	if (!task->syscall.is_awaited || task->stop != STOP_EXIT || !install_can_work(task) ||
	    syscall_refusal(task) || !install_now(task) ||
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
	const char *refusal = install_refusal(task);

	if (refusal)
		return refusal;
	if (cause == TRAP_DECLINED)
		return why_declined(task);
	if (site->cover)
		return intrusion_count(task, site);
	if (site->hook || !site->changed_size)
		return not_hot;
	site->hits++;
	if (install_count_stop(task) && install_can_work(task) && install_now(task) &&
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

/* Patches what the task is sure to come to after its trap at the site. */
static void promote_ahead(struct task *task, const struct site *site)
{
	const struct frame *frame = task->chain ? task->chain->top : NULL;

	/* At the program's entry point, its libraries have been bound. */
	if (site->address == code_of(task)->entry)
		lessons_apply(task);
	if (frame && frame->return_site && frame->call->ip == site->address)
		probe_promote(task, frame->return_site);
}

void promote_trap(struct task *task, const struct hit *hit, enum trap_cause cause)
{
	struct site *site = hit->site;

	if (task->thread.is_shown && !install_refusal(task))
		pending_correct(task, hit);

	const char *name = site_name(site);
	bool is_batched = agent_of(task)->is_installed && batch_begin(task);

	stats_note_stop(task, site->address, name, trap_count(task, hit, cause));
	if (agent_of(task)->is_installed && !install_refusal(task) && install_can_work(task))
		promote_ahead(task, site);
	if (is_batched)
		batch_end(task);
}
