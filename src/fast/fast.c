/*
 * Keeps each thread's block in step with what the tracer knows, at the start and end of each stop.
 */
#include "fast/fast.h"

#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/proc.h"
#include "fast/agent.h"
#include "fast/anchor.h"
#include "fast/dispatch.h"
#include "fast/drain.h"
#include "fast/order.h"
#include "fast/plans.h"
#include "fast/promote.h"
#include "fast/recall.h"
#include "fast/rings.h"
#include "fast/sockets.h"
#include "fast/stats.h"
#include "probe/facts.h"
#include "probe/modules.h"
#include "probe/probe.h"
#include "probe/shadow.h"
#include "trace/sandbox.h"
#include "trace/signals.h"
#include "trace/status.h"
#include "trace/tracer.h"

static bool is_enabled;

/*
 * A ring is read for the last time at its thread's exit stop. A thread that is killed during
 * another stop moves on to that one, and we resume it unawares. But then it has not run since.
 */
static bool died_unread(const struct task *task)
{
	const struct ring *ring = task->ring;

	return ring->watch != RING_ASLEEP && ring->tail != ring->tail_at_stop &&
	       !task->is_exiting && !task->is_fresh_exec;
}

static void task_stopped(struct task *task)
{
	struct ring *ring = task->ring;

	drain_all(task);
	if (!ring || !ring->has_block)
		return;
	if (!ring->has_fault_due)
		ring->left = LEFT_NOT;
	ring->has_fault_due &= task->stop != STOP_SIGNAL;
	ring->rewound_ip = 0;
	if (task->stop == STOP_NONE) {
		if (died_unread(task))
			drain_report_loss(task,
					  "it was killed before its last calls could be read");
		return;
	}
	ring->tail_at_stop = ring->tail;
	if (ring->has_parked_mask)
		signals_store_mask(task, ring->parked_mask);
	ring->has_parked_mask = false;
	if ((ring->watch == RING_ASLEEP || !task->is_shown) && !ring_read_state(ring))
		return;
	if (ring->settings.mode & MODE_MASKS)
		task->blocked = ring->settings.blocked;
	ring->quiet_fds = ring->settings.quiet_fds;
	recall_task(task);
}

static bool signal_claimed(struct task *task, siginfo_t *info)
{
	return dispatch_claim_signal(task, info) || recall_claim_signal(task, info);
}

static bool sandbox_allows_agent(const struct task *task, int number)
{
	return sandbox_allows(task, number, (uint64_t[SYSCALL_ARGUMENTS]){ 0 }, AGENT_CODE);
}

/* In a chroot, the agent would see other paths than the tracer does. */
static bool may_ask(const struct task *task)
{
	int link_call = syscall_number(ABI_NATIVE, "readlink");
	char root[2];

	if (link_call < 0)
		link_call = syscall_number(ABI_NATIVE, "readlinkat");
	if (!sandbox_allows_agent(task, link_call) ||
	    !sandbox_allows_agent(task, syscall_number(ABI_NATIVE, "clock_gettime")))
		return false;

	return readlink(proc_path(task->tid, "root").text, root, sizeof root) == 1;
}

/* Whether every busy thread and the tracer can have a processor each. */
static bool has_spare_processor(void)
{
	static int processors;
	cpu_set_t set;

	if (!processors)
		processors = sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 1;
	return watched_rings.all.count < (size_t)processors;
}

static uint64_t mode_for(struct task *task)
{
	struct ring *ring = task->ring;
	uint64_t mode =
		(task->is_shown ? MODE_SHOWN : 0) | (has_spare_processor() ? MODE_WAITS : 0);

	if ((task_needs_stops(task) && !task->is_dispatched) || task->is_strict ||
	    task->restart.state >= RESTART_AWAITED || sandbox_reads_ip(task->process))
		return mode;
	if (ring->asks == ASKS_UNKNOWN)
		ring->asks = may_ask(task) ? ASKS_ALLOWED : ASKS_FORBIDDEN;
	if (ring->asks == ASKS_ALLOWED)
		mode |= (tracer.options->fd_details ? 0 : MODE_ASKS) |
			(tracer.options->system_times ? MODE_CPU_TIMES : 0);
	else if (tracer.options->system_times)
		return mode;
	if (!task->is_dispatched || !signals_is_handled(task->process, SIGSYS))
		mode |= MODE_MASKS;
	return mode | MODE_SYSCALLS;
}

/* A signal's handler may block SIGSYS, and the stop at its start is the time to look. */
static bool wants_dispatch(struct task *task)
{
	return task_needs_stops(task) && !agent_of(task)->refusal && !task->ring->awaits_stop &&
	       !task_is_in_call(task) && !task->is_vforked &&
	       !signals_trap_resets_action(task, SIGSYS);
}

/* Every thread of a space needs its block before any site there can be patched. */
static void task_seat(struct task *task)
{
	const struct agent *agent = agent_of(task);

	if (task->process->abi != ABI_NATIVE || agent->refusal || task_space(task)->is_restored)
		return;
	if (!task->ring && (agent->is_installed || task_space(task)->tasks > 1) &&
	    !ring_assign(task))
		agent_retire(task, anchor_conflict);
	else if (agent->is_installed && !task->ring->has_block && !ring_furnish(task))
		agent_retire(task, "no memory can be mapped for a thread");
}

static void task_resumes(struct task *task)
{
	uint64_t errno_offset = 0;

	if (!is_enabled || task->is_exiting)
		return;
	task_seat(task);

	struct ring *ring = task->ring;

	if (!ring || !ring->has_block)
		return;
	if (task->stop == STOP_ENTRY)
		ring->awaits_stop = ring->has_unmade_call = false;
	if (task->is_shown)
		ring_arm(ring);
	dispatch_set(task, wants_dispatch(task));
	ring->has_had_dispatch |= task->is_dispatched;
	if (probe_options)
		facts_errno_offset(task, &errno_offset);
	if (!task->syscall.is_open)
		ring_configure(ring, mode_for(task), errno_offset);
	recall_task_resumes(task);
}

static void forbid_syscalls(struct ring *ring)
{
	ring->asks = ASKS_UNKNOWN;
	ring_set_mode(ring, ring->settings.mode & (MODE_SHOWN | MODE_MASKS));
}

static void syscall_entered(struct task *task)
{
	const struct syscall *syscall = &task->syscall;
	enum duty duty = duty_of(syscall->abi, syscall->number);
	uint32_t first = syscall->args[0];

	promote_syscall_entered(task);
	sockets_syscall_entered(task, duty, first);
	if (anchor_is_wanted_by_call(syscall)) {
		agent_retire(task, anchor_conflict);
		anchor_clear(task);
	} else if (duty == DUTY_PRCTL && first == PR_SET_SYSCALL_USER_DISPATCH) {
		agent_retire(task, "the program dispatches its own system calls");
		if (task->ring)
			task->ring->has_had_dispatch = false;
	} else if (duty == DUTY_SECCOMP || duty == DUTY_CHROOT ||
		   (duty == DUTY_PRCTL && first == PR_SET_SECCOMP)) {
		rings_change(task, forbid_syscalls);
		task->syscall.is_awaited = true;
	} else if (tracer.shares_output) {
		order_syscall_entered(task, duty);
	}
}

static void syscall_exited(struct task *task, int64_t result)
{
	if (modules_is_file_code_mmap(&task->syscall, result))
		promote_check_new_code(task);
	if (shadow_stack_was_enabled(task, result))
		agent_retire(task, promote_shadow_refusal);
	promote_syscall_exited(task);
}

static void task_born(struct task *child, struct task *parent)
{
	if (task_space(child) != task_space(parent))
		agent_fork(child, parent);
	else if (parent->ring)
		anchor_renew(parent);
}

static void task_borrowed(struct task *task)
{
	dispatch_set(task, false);
}

static void task_released(struct task *task)
{
	dispatch_set(task, false);
	anchor_clear(task);
}

static void space_restore(struct task *task)
{
	agent_of(task)->refusal = "the trace has ended";
}

/* A thread that is in the agent now must get out of it without a trap. */
static void finish(void)
{
	drain_all(NULL);
	MAP_FOR_EACH (entry, &tasks) {
		struct task *task = entry->value;

		if (task->ring)
			ring_set_mode(task->ring, task->ring->settings.mode & MODE_MASKS);
	}
}

static struct extension extension = {
	.task_stopped = task_stopped,
	.task_born = task_born,
	.syscall_entered = syscall_entered,
	.syscall_exited = syscall_exited,
	.signal_claimed = signal_claimed,
	.task_borrowed = task_borrowed,
	.task_resumes = task_resumes,
	.task_released = task_released,
	.space_restore = space_restore,
	.space_vacate = agent_unmap,
	.task_freed = ring_free,
	.space_freed = agent_free,
	.poll = drain_poll,
	.finish = finish,
	.print_stats = stats_print,
};

void fast_enable(const struct trace_options *options, const struct plan_needs *needs)
{
	const char *refusal = !options->use_fast    ? "--no-fast"
			      : options->runs_free  ? "only the kernel's layers are traced"
			      : options->ends_early ? "the trace is to end at an exact call"
			      : options->chaos      ? "--chaos holds threads at stops"
			      : options->stacks     ? "a stack (-k) can be taken only at a stop"
						    : NULL;

	if (refusal && !options->stats)
		return;
	is_enabled = !refusal;
	plans_start(needs);
	promote_start(refusal);
	trap_observe(promote_trap);
	extension.watches_code = extension.watches_masks = extension.has_agent = is_enabled;
	tracer.can_dispatch = dispatch_is_supported();
	tracer_extend(&extension);
}
