#include "capture/probe/probe.h"

#include <inttypes.h>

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
#include "capture/remote/batch.h"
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
void probe_report_unmatched(void)
{
	if (probe_options && loading_has_settled_any())
		unmatched_report();
}

/* The first task to stop after an attach need not be the one that is shown. */
static bool space_is_shown(const struct task *task)
{
	return task->thread.is_shown || task_space(task)->tasks > 1;
}

bool probe_space_open(struct task *task)
{
	if (!probe_options || !space_is_shown(task))
		return false;
	if (!code_open(task)) {
		diag_warn("can't probe process %d, whose memory is closed to you; %s",
			  task->process->pid, access_remedy());
		return false;
	}
	return true;
}

void probe_space_plant(struct task *task)
{
	if (task_space(task)->is_restored)
		return;
	loading_update(task);
	if (task->life == TASK_AFTER_EXEC)
		return;
	loading_catch_up(task);
	if (!tracer.command_pid && tracer.options->pids.count == 1)
		probe_report_unmatched();
}

void probe_task_born(struct task *child, struct task *parent)
{
	if (code_of(parent) && !code_of(child))
		code_fork(child, parent);
}

void probe_task_stopped(struct task *task)
{
	if (probe_options && task->thread.is_shown && task->mask.is_stale &&
	    task->stop == STOP_INTERRUPT)
		altstack_handler_entered(task);
}

void probe_syscall_entered(struct task *task)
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

void probe_syscall_exited(struct task *task, int64_t result)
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

void probe_calls_abandoned(struct task *task, enum call_end end)
{
	frames_abandon(task, end);
	if (task->stop == STOP_EVENT && task_space(task)->live_tasks == 0) {
		report_undone(task);
		modules_close(task);
	}
}

void probe_space_restore(struct task *task)
{
	if (!code_of(task))
		return;
	modules_forget_unmapped(task);
	copies_mend_all(task);
	if (probe_options)
		loading_undo(task);

	bool is_batched = batch_begin(task);

	MAP_FOR_EACH (entry, &code_of(task)->sites) {
		struct site *site = entry->value;

		site->lapses += !tracer.is_ending;
		site_remove(task, site);
	}
	if (is_batched)
		batch_end(task);
}

void probe_space_vacate(struct task *task)
{
	if (code_of(task))
		areas_forget(code_of(task));
}

void probe_space_free(struct space *space)
{
	code_free(space);
	unwinder_free(space->stacks);
	unwinder_free(space->allocation_sites);
}

bool probe_tell(struct task *task, enum attribute attribute, struct buf *answer)
{
	return (attribute == ATTRIBUTE_ERRNO && attributes_tell_errno(task, answer)) ||
	       (attribute == ATTRIBUTE_ALLOCATION_SITE && allocation_site_tell(task, answer)) ||
	       (attribute == ATTRIBUTE_ENVIRON_READERS &&
		attributes_tell_environ_readers(task, answer)) ||
	       (attribute == ATTRIBUTE_STACK && attributes_tell_stack(task, answer));
}

void probe_print_stats(void)
{
	if (tracer.counts.steps)
		diag_warn("%" PRIu64
			  " breakpoints were stepped over in place, with all other threads "
			  "stopped, for want of a stub",
			  tracer.counts.steps);
}

void probe_enable(const struct probe_options *options, bool with_stacks)
{
	if (options->lib || options->func || options->usdt || options->allocators)
		probe_options = options;
	tracer.alters_all = probe_options != NULL;
	tracer.watches_masks |= tracer.alters_all;
	tracer.watches_code |= probe_options || with_stacks;
}
