#include "capture/patch/fast.h"

#include <sys/prctl.h>

#include "capture/agent/rule.h"
#include "capture/patch/abort.h"
#include "capture/patch/agent.h"
#include "capture/patch/classes.h"
#include "capture/patch/details.h"
#include "capture/patch/dispatch.h"
#include "capture/patch/drain.h"
#include "capture/patch/guard.h"
#include "capture/patch/install.h"
#include "capture/patch/lessons.h"
#include "capture/patch/mode.h"
#include "capture/patch/orphan.h"
#include "capture/patch/plans.h"
#include "capture/patch/promote.h"
#include "capture/patch/rings.h"
#include "capture/patch/scale.h"
#include "capture/patch/stacks.h"
#include "capture/patch/state_pointer.h"
#include "capture/patch/stats.h"
#include "capture/probe/attributes.h"
#include "capture/probe/modules.h"
#include "capture/probe/probe.h"
#include "capture/probe/shadow.h"
#include "capture/ptrace/overhead.h"
#include "capture/ptrace/status.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/trap_signal.h"
#include "capture/syscall/filter.h"
#include "capture/syscall/interrupt.h"
#include "capture/syscall/syscall.h"

/* Without the fast path, --stats still counts the stops at each site, to say why they are stops. */
static bool is_enabled, is_counting;

/*
 * A ring is read for the last time at its thread's exit stop. A thread that is killed during
 * another stop moves on to that one, and we resume it unawares. But then it has not run since.
 */
static bool died_unread(const struct task *task)
{
	const struct ring *ring = task->ring;

	return ring->watch != RING_ASLEEP && ring->tail != ring->tail_at_stop &&
	       task->life != TASK_EXITING && task->life != TASK_AFTER_EXEC;
}

/* A vfork child may have entered execve in the agent just as its parent's memory became its own. */
static bool exec_is_unread(const struct task *task)
{
	return task->life == TASK_AFTER_EXEC && task->vfork.is_child && task->thread.is_shown &&
	       !task->syscall.is_open && task_space(task)->live_tasks == 1;
}

/* The agent knows when it declined. If that was before the last stop, it did not cause this one. */
static void backdate_stop(struct task *task)
{
	uint64_t ticks = ring_declined_ticks(task->ring);

	if (ticks && scale_ns_of(ticks) > task->resumed_ns)
		overhead_backdate(task, scale_ns_of(ticks));
}

/* Returns whether the task is stopped with a thread state that could be read. */
static bool take_thread_state(struct task *task)
{
	struct ring *ring = task->ring;

	if (!ring || !ring->has_thread_state)
		return false;
	if (!ring->has_fault_due)
		ring->left = LEFT_NOT;
	ring->has_fault_due &= task->stop != STOP_SIGNAL;
	ring->rewound_ip = 0;
	if (!task_is_stopped(task)) {
		if (died_unread(task))
			drain_report_loss(task,
					  "it was killed before its last calls could be read");
		else if (exec_is_unread(task))
			drain_report_loss(task, "its vfork parent was killed just as it ran exec");
		return false;
	}
	ring->tail_at_stop = ring->tail;
	if ((ring->watch == RING_ASLEEP || !task->thread.is_shown) && !ring_read_progress(ring))
		return false;
	if (ring->settings.mode & MODE_MASKS)
		task->mask.blocked = ring->settings.blocked;
	ring_take_actions(ring);
	backdate_stop(task);
	return true;
}

struct syscall_end patch_task_stopped(struct task *task)
{
	dispatch_task_stopped(task);
	if (is_counting)
		drain_all(task);
	return take_thread_state(task) ? agent_abort(task) : (struct syscall_end){ 0 };
}

/* A thread that was running when the agent came gets its state pointer at its first hook. */
static bool claim_state_pointer_fault(struct task *task, const siginfo_t *info)
{
	if (!state_pointer_has_faulted(task, info))
		return false;
	if (!trap_signal_repair(task, SIGSEGV))
		return true;
	trap_leave_stub(task);
	if (task->patch.state_pointer || !task->ring || !task->ring->has_thread_state ||
	    !state_pointer_update(task, true))
		agent_retire(task, state_pointer_conflict);
	return true;
}

bool patch_claim_signal(struct task *task, siginfo_t *info, struct trap *trap)
{
	if (!is_counting)
		return false;
	/* The call is made again at once, so none of the program runs before the next stop. */
	task->thread.clock.is_on_detour = dispatch_claim_signal(task, info);
	return task->thread.clock.is_on_detour || abort_claim_signal(task, info, trap) ||
	       claim_state_pointer_fault(task, info);
}

void patch_trap_fired(struct task *task, const struct trap *trap)
{
	if (trap->cause == TRAP_DECLINED)
		stacks_hit_declined(task);
	if (is_counting)
		promote_trap(task, &trap->hit, trap->cause);
}

/* A signal's handler may block SIGSYS, and the stop at its start is the time to look. */
static bool wants_dispatch(struct task *task)
{
	return task_needs_stops(task) && !agent_of(task)->refusal && !task->ring->awaits_stop &&
	       !task_is_in_call(task) && (!task->vfork.is_child || task->thread.is_shown) &&
	       !trap_signal_resets_action(task, SIGSYS);
}

static bool has_thread_state(const struct task *task)
{
	return task->ring && task->ring->has_thread_state;
}

/* Every thread of a space needs its thread state before any site there can be patched. */
static const char *task_slot(struct task *task)
{
	const struct agent *agent = agent_of(task);

	if (task->process->abi != ABI_NATIVE || agent->refusal || task_space(task)->is_restored)
		return NULL;
	if (!task->ring && (agent->is_installed || task_space(task)->tasks > 1) &&
	    !ring_assign(task))
		return "it has too many threads";
	if (agent->is_installed && !has_thread_state(task) && !ring_furnish(task))
		return "no memory can be mapped for a thread";
	return NULL;
}

/* The task is past the point at which it could be parked for that, so it has to come back. */
static void retire_on_resume(struct task *task, const char *why)
{
	if (agent_of(task)->refusal)
		return;
	agent_retire(task, why);
	task_interrupt(task);
}

void patch_task_resumes(struct task *task)
{
	uint64_t errno_offset = 0;

	if (!is_enabled || task->life == TASK_EXITING)
		return;

	const char *refusal = task_slot(task);

	if (!state_pointer_update(task, has_thread_state(task)))
		refusal = state_pointer_conflict;
	if (refusal)
		retire_on_resume(task, refusal);
	if (!has_thread_state(task))
		return;

	struct ring *ring = task->ring;

	if (task->stop == STOP_ENTRY)
		ring->awaits_stop = ring->has_unmade_call = false;
	if (task->thread.is_shown)
		ring_arm(ring);
	if (!guard_update(task))
		retire_on_resume(task, "the agent's tables can't be written");
	dispatch_set(task, wants_dispatch(task));
	ring->has_had_dispatch |= task->patch.is_dispatched;
	if (probe_options)
		attributes_errno_offset(task, &errno_offset);
	if (!task->syscall.is_open)
		ring_configure(ring, mode_for(task), errno_offset);
	abort_task_resumes(task);
}

static void forbid_syscalls(struct ring *ring)
{
	ring->asks = ASKS_UNKNOWN;
	ring_set_mode(ring, ring->settings.mode & (MODE_SHOWN | MODE_MASKS));
}

bool patch_call_conflicts(struct task *task)
{
	const struct syscall *syscall = &task->syscall;

	if (!is_counting)
		return false;

	struct agent *agent = agent_of(task);

	if (state_pointer_is_wanted_by_call(syscall))
		agent->refusal = state_pointer_conflict;
	else if (syscall->policy == POLICY_PRCTL &&
		 (int)syscall->args[0] == PR_SET_SYSCALL_USER_DISPATCH)
		agent->refusal = "the program dispatches its own system calls";
	else
		return false;
	return agent->is_installed;
}

void patch_syscall_entered(struct task *task)
{
	const struct syscall *syscall = &task->syscall;
	enum policy policy = policy_of(syscall->abi, syscall->number);
	uint32_t first = syscall->args[0];

	if (!is_counting)
		return;
	promote_syscall_entered(task);
	classes_syscall_entered(task);
	if (policy == POLICY_EXEC)
		lessons_learn_habits(task);
	if (policy == POLICY_SECCOMP || policy == POLICY_CHROOT ||
	    (policy == POLICY_PRCTL && first == PR_SET_SECCOMP)) {
		rings_change(task, forbid_syscalls);
		task->syscall.is_awaited = true;
	}
}

/* A loader sets the thread pointer before any library's code runs. This does not count on it. */
static bool loading_has_ended(const struct task *task)
{
	const struct syscall *call = &task->syscall;

	return (call->policy == POLICY_ARCH_PRCTL && call->args[0] == KERNEL_ARCH_SET_FS) ||
	       !code_module_at(code_of(task), call->ip);
}

void patch_syscall_exited(struct task *task, int64_t result)
{
	if (!is_counting)
		return;
	if (agent_of(task)->is_loading ? loading_has_ended(task)
				       : modules_is_file_code_mmap(&task->syscall, result))
		install_for_new_code(task);
	if (shadow_stack_was_enabled(task, result))
		agent_retire(task, install_shadow_refusal);
	classes_syscall_exited(task, result);
	stacks_syscall_exited(task, result);
	promote_syscall_exited(task);
}

/* With probes, a task is bound to the keeper from its first breakpoint until it has the agent. */
void patch_start(void)
{
	if (is_enabled && tracer.alters_all)
		plans_make_common();
}

void patch_image_starts(struct task *task)
{
	if (!is_enabled)
		return;
	agent_of(task)->patches_before = fast_counts.patches;
	install_at_exec(task);
}

void patch_image_starts_over(struct task *task)
{
	if (is_enabled)
		fast_counts.patches = agent_of(task)->patches_before;
	patch_space_free(task_space(task));
}

void patch_task_born(struct task *child, struct task *parent)
{
	if (!is_counting)
		return;
	if (task_space(child) != task_space(parent))
		agent_fork(child, parent);
	else if (parent->ring)
		state_pointer_renew(parent);
}

/* A vfork child's ring will go with its exec after all, so that call needs its entry stop. */
static void vfork_children_outlive(struct task *parent)
{
	SPACE_FOR_EACH_TASK (child, task_space(parent))
		if (child->ring && (child->ring->settings.mode & MODE_VFORKED))
			ring_set_mode(child->ring, child->ring->settings.mode & ~MODE_VFORKED);
	drain_all(NULL);
}

void patch_task_exits(struct task *task)
{
	if (!is_counting)
		return;
	if (task->vfork.is_waiting)
		vfork_children_outlive(task);
	if (!task_space(task)->live_tasks)
		lessons_learn_habits(task);
}

void patch_task_steps(struct task *task)
{
	dispatch_set(task, false);
}

void patch_task_released(struct task *task)
{
	if (!is_counting)
		return;
	dispatch_release(task);
	state_pointer_update(task, false);
}

void patch_space_restore(struct task *task)
{
	if (!is_counting)
		return;
	agent_of(task)->refusal = "the trace has ended";
}

void patch_task_forget(struct task *task)
{
	if (is_counting)
		ring_free(task);
	task->patch.state_pointer = 0;
}

void patch_space_vacate(struct task *task)
{
	if (is_counting)
		agent_forget(task);
}

void patch_space_free(struct space *space)
{
	if (is_counting)
		agent_free(space);
}

uint64_t patch_poll(void)
{
	return is_counting ? drain_poll() : FOREVER;
}

void patch_print_stats(void)
{
	if (is_counting)
		stats_print();
}

/* A thread that is in the agent now must get out of it without a trap. */
void patch_finish(void)
{
	if (!is_counting)
		return;
	drain_all(NULL);
	MAP_FOR_EACH (entry, &tasks) {
		struct task *task = entry->value;

		if (task->ring)
			ring_set_mode(task->ring, task->ring->settings.mode & MODE_MASKS);
	}
}

const char *fast_refusal(const struct trace_options *options)
{
	return !options->use_fast     ? "--no-fast"
	       : options->runs_free   ? "only the kernel's layers are traced"
	       : options->ends_early  ? "the trace is to end at an exact call"
	       : options->chaos       ? "--chaos holds threads at stops"
	       : !ticks_are_trusted() ? "the kernel does not trust the time stamp counter"
				      : NULL;
}

/* Whether each selected call begins or ends a process or an image, and so brings a stop anyway. */
static bool selects_only_lifetimes(const struct syscall_set *selected)
{
	for (int number = 0; number < SYSCALL_LIMIT; number++) {
		enum policy policy = policy_of(ABI_NATIVE, number);

		if (selected->has[ABI_NATIVE][number] && syscall_name(ABI_NATIVE, number) &&
		    !policy_gives_birth(policy) && policy != POLICY_EXEC && policy != POLICY_EXIT)
			return false;
	}
	return true;
}

void fast_enable(const struct trace_options *options, const struct plan_needs *needs)
{
	const char *refusal = options->agent_refusal;

	tracer.options = options;
	tracer.can_dispatch = dispatch_is_supported();
	if (!refusal && !tracer.alters_all && selects_only_lifetimes(&options->syscalls) &&
	    options->filter == FILTER_ASKED_FOR && !filter_refusal())
		refusal = "the filter stops only calls that the tracer has to see anyway";
	if (refusal && !options->stats)
		return;
	is_counting = true;
	is_enabled = !refusal;
	plans_start(needs);
	install_start(refusal);
	tracer.has_agent = is_enabled;
	tracer.watches_code |= is_enabled;
	tracer.watches_masks |= is_enabled;
}
