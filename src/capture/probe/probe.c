#include "capture/probe/probe.h"

#include <inttypes.h>

#include "capture/keeper/yield.h"
#include "capture/probe/allocation_site.h"
#include "capture/probe/altstack.h"
#include "capture/probe/area.h"
#include "capture/probe/attributes.h"
#include "capture/probe/bytes.h"
#include "capture/probe/copies.h"
#include "capture/probe/loading.h"
#include "capture/probe/modules.h"
#include "capture/probe/probed.h"
#include "capture/probe/rewriting.h"
#include "capture/probe/shadow.h"
#include "capture/probe/trap.h"
#include "capture/probe/unmatched.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/access.h"
#include "capture/symbols/unwind.h"
#include "core/base/diag.h"

const struct probe_options *probe_options;

void probe_explain(const struct probe *probe, const char *why)
{
	static bool has_explained_return;
	bool has_openings = false;

	for (size_t i = 0; i < OPENING_COUNT; i++) {
		struct probed *probed = probe->openings[i];

		has_openings |= probed != NULL;
		if (!probed || probed->is_explained)
			continue;
		probed->is_explained = true;
		diag_warn("can't probe %s: %s; its calls are left out", probed->symbol.name, why);
	}
	if (!has_openings && !has_explained_return)
		diag_warn("can't watch a place that calls return to: %s; they are shown as "
			  "unfinished or unwound",
			  why);
	has_explained_return |= !has_openings;
}

/* A trace may end before any program has its libraries. */
static void report_unmatched(void)
{
	if (probe_options && loading_has_settled_any())
		unmatched_report();
}

/* The first task to stop after an attach need not be the one that is shown. */
static bool space_is_shown(const struct task *task)
{
	return task->thread.is_shown || task_space(task)->tasks > 1;
}

static void space_ready(struct task *task)
{
	if (!probe_options || !space_is_shown(task))
		return;
	if (!code_open(task)) {
		diag_warn("can't probe process %d, whose memory is closed to you; %s",
			  task->process->pid, access_remedy());
		return;
	}
	yield_to_sandbox(task);
	if (task_space(task)->is_restored)
		return;
	loading_update(task);
	if (task->is_fresh_exec)
		return;
	loading_catch_up(task);
	if (!tracer.command_pid && tracer.options->pids.count == 1)
		report_unmatched();
}

static void task_born(struct task *child, struct task *parent)
{
	if (code_of(parent) && !code_of(child))
		code_fork(child, parent);
}

static void task_stopped(struct task *task)
{
	if (probe_options && task->thread.is_shown && task->has_entered_handler &&
	    task->stop == STOP_INTERRUPT)
		altstack_handler_entered(task);
}

static void syscall_entered(struct task *task)
{
	const struct syscall *syscall = &task->syscall;

	task->syscall.ip = area_original_ip(task, syscall->ip);
	frames_end_lapsed(task, (struct stack_position){ 0, syscall->sp - 1 }, syscall->entry_ns);
	if (task->chain &&
	    (syscall->policy == POLICY_SIGRETURN || syscall->policy == POLICY_OLD_SIGRETURN))
		altstack_handler_returns(task->chain, syscall->sp);
	shadow_syscall_entered(task);
	if (SIGNAL_RETURN_SIZE)
		trap_signal_returned(task);
	if (code_of(task))
		rewriting_call_entered(task);
}

static void syscall_exited(struct task *task, int64_t result)
{
	struct space *space = task_space(task);

	shadow_syscall_exited(task, result);
	if (space->stacks && modules_is_code_mmap(&task->syscall, result))
		unwinder_forget(space->stacks);
	if (space->allocation_sites && modules_is_code_mmap(&task->syscall, result))
		unwinder_forget(space->allocation_sites);
	if (space->code)
		rewriting_call_exited(task, result);
	else if (task->syscall.policy == POLICY_MUNMAP && modules_hold_files(space))
		modules_forget_unmapped(task);
	if (space->code && !space->is_restored && modules_note_mmap(task, result) && probe_options)
		loading_update(task);
}

/* Nothing tells us when a program writes its code through /proc, so this is asked at the end. */
static void report_undone(struct task *task)
{
	if (!code_of(task) || task_space(task)->is_restored || !sites_find_undone(task))
		return;
	modules_forget_unmapped(task);

	const struct site *site = sites_find_undone(task);

	if (site)
		bytes_explain_loss(task, site);
}

static void calls_abandoned(struct task *task, enum call_end end)
{
	frames_abandon(task, end);
	if (task->stop == STOP_EVENT && task_space(task)->live_tasks == 0) {
		report_undone(task);
		modules_close(task);
	}
}

static void space_restore(struct task *task)
{
	if (!code_of(task))
		return;
	modules_forget_unmapped(task);
	copies_mend_all(task);
	if (probe_options)
		loading_undo(task);
	MAP_FOR_EACH (entry, &code_of(task)->sites) {
		struct site *site = entry->value;

		site->lapses += !tracer.is_ending;
		site_remove(task, site);
	}
}

static void space_vacate(struct task *task)
{
	if (code_of(task))
		areas_forget(code_of(task));
}

static void space_freed(struct space *space)
{
	code_free(space);
	unwinder_free(space->stacks);
	unwinder_free(space->allocation_sites);
}

static bool attribute_asked(struct task *task, enum attribute attribute, struct buf *answer)
{
	return (attribute == ATTRIBUTE_ERRNO && attributes_tell_errno(task, answer)) ||
	       (attribute == ATTRIBUTE_ALLOCATION_SITE && allocation_site_tell(task, answer)) ||
	       (attribute == ATTRIBUTE_ENVIRON_READERS &&
		attributes_tell_environ_readers(task, answer)) ||
	       (attribute == ATTRIBUTE_STACK && attributes_tell_stack(task, answer));
}

static void print_stats(void)
{
	if (tracer.counts.steps)
		diag_warn("%" PRIu64
			  " breakpoints were stepped over in place, with all other threads "
			  "stopped, for want of a stub",
			  tracer.counts.steps);
}

static struct extension extension = {
	.task_stopped = task_stopped,
	.space_ready = space_ready,
	.task_born = task_born,
	.call_runs_alone = rewriting_call_runs_alone,
	.syscall_entered = syscall_entered,
	.syscall_exited = syscall_exited,
	.signal_claimed = trap_claim,
	.task_leaves_stub = trap_leave_stub,
	.task_steps = trap_step_over,
	.calls_abandoned = calls_abandoned,
	.space_lift = bytes_lift_all,
	.space_restore = space_restore,
	.space_vacate = space_vacate,
	.task_freed = chain_free,
	.process_freed = frames_free,
	.space_freed = space_freed,
	.attribute_asked = attribute_asked,
	.stream_ended = report_unmatched,
	.print_stats = print_stats,
};

void probe_enable(const struct probe_options *options, bool with_stacks)
{
	if (options->lib || options->func || options->usdt || options->allocators)
		probe_options = options;
	extension.watches_masks = extension.alters_all = probe_options != NULL;
	extension.watches_code = probe_options || with_stacks;
	tracer_extend(&extension);
}
