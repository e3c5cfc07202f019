#include "capture/keeper/birth.h"

#include <linux/kcmp.h>
#include <linux/sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/keeper/allstop.h"
#include "capture/keeper/chaos.h"
#include "capture/keeper/feed.h"
#include "capture/keeper/foreign.h"
#include "capture/keeper/lifetime.h"
#include "capture/keeper/release.h"
#include "capture/keeper/vfork.h"
#include "capture/keeper/yield.h"
#include "capture/patch/fast.h"
#include "capture/probe/probe.h"
#include "capture/ptrace/mask.h"
#include "capture/ptrace/request.h"
#include "capture/ptrace/status.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/journal.h"
#include "capture/remote/memory.h"
#include "capture/remote/sandbox.h"
#include "capture/remote/trap_signal.h"
#include "core/base/proc.h"
#include "core/base/proc_id.h"
#include "core/stream/stream.h"

/* A child may stop, or die, before its parent reports it. */
static VEC(struct waited) held;

static uint64_t clone_flags(struct task *task, enum policy policy, uint64_t first_argument)
{
	uint64_t flags = 0;

	if (policy == POLICY_CLONE)
		return (uint32_t)first_argument;
	if (policy == POLICY_CLONE3)
		memory_read(task, first_argument, &flags, sizeof flags);
	return policy == POLICY_VFORK ? CLONE_VM | CLONE_VFORK : flags;
}

static void clone_set_untraced(struct task *task, const struct syscall *clone, bool is_untraced)
{
	uint64_t flags = clone->policy == POLICY_CLONE
				 ? clone->args[0]
				 : clone_flags(task, clone->policy, clone->args[0]);

	flags = is_untraced ? flags | CLONE_UNTRACED : flags & ~(uint64_t)CLONE_UNTRACED;
	if (clone->policy != POLICY_CLONE)
		memory_poke(task, clone->args[0], &flags, sizeof flags);
	else if (is_untraced)
		regs_restore_syscall_argument(task_edit_regs(task), clone->abi, 0, flags);
	else
		regs_set_syscall_argument(task_edit_regs(task), clone->abi, 0, flags);
}

void birth_clone_entered(struct task *task)
{
	struct syscall *clone = &task->syscall;
	uint64_t flags = clone_flags(task, clone->policy, clone->args[0]);

	clone->makes_thread = (flags & (CLONE_VM | CLONE_VFORK)) == CLONE_VM;
	if (!(flags & CLONE_UNTRACED))
		return;
	if (task->seccomp.is_filtered || task_space(task)->is_altered) {
		clone->was_untraced = true;
		clone_set_untraced(task, clone, false);
	} else if (flags & CLONE_VM) {
		task_space(task)->has_untraced_threads = true;
	}
}

void birth_clone_exited(struct task *task)
{
	if (task->syscall.was_untraced)
		clone_set_untraced(task, &task->syscall, true);
	task->syscall.was_untraced = false;
}

static struct process *process_fork(const struct task *forker, pid_t pid, uint64_t flags)
{
	const struct process *parent = forker->process;
	struct space *space = parent->space;

	if (!(flags & CLONE_VM)) {
		space = space_new();
		space->syscall_ip = parent->space->syscall_ip;
		space->is_ready = parent->space->is_ready;
		space->is_altered = parent->space->is_altered;
		space->is_restored = parent->space->is_restored && !parent->space->is_altered;
		space->has_userfaults = parent->space->has_userfaults;
		journal_fork(space, forker);
	}

	struct process *process = process_new(pid, space);

	process->abi = parent->abi;
	process->is_foreign = parent->is_foreign;
	process->is_unfollowed = !tracer.options->follow;
	process->sandbox = sandbox_share(parent->sandbox);
	process->wants_no_new_privs = parent->wants_no_new_privs;
	memcpy(process->trap_actions, parent->trap_actions, sizeof process->trap_actions);
	if (flags & CLONE_CLEAR_SIGHAND)
		trap_signals_clear_handlers(process);
	return process;
}

static void release_held(pid_t tid)
{
	size_t kept = 0;

	VEC_FOR_EACH (waited, &held) {
		if (waited->tid == tid)
			wait_put_back(waited);
		else
			held.items[kept++] = *waited;
	}
	held.count = kept;
}

/* A child that shares memory for good can be let go only if its parent goes by stops. */
static void leave_child_alone(struct task *child, uint64_t flags)
{
	if (!(flags & CLONE_VM))
		release_space(child);
	else if (task_space(child)->is_altered && !tracer.alters_all)
		allstop_request(child, JOB_RESTORE | JOB_VACATE);
}

static void adopt(struct task *parent, pid_t tid, uint64_t flags)
{
	struct process *process =
		flags & CLONE_THREAD ? parent->process : process_fork(parent, tid, flags);
	struct task *child = task_new(tid, process);

	child->birth.origin = ORIGIN_BORN;
	child->patch.state_pointer = parent->patch.state_pointer;
	child->seccomp.is_filtered = parent->seccomp.is_filtered;
	child->vfork.is_child = (flags & (CLONE_VM | CLONE_VFORK)) == (CLONE_VM | CLONE_VFORK);
	if (parent->syscall.was_untraced) {
		child->syscall = parent->syscall;
		child->syscall.is_open = false;
		child->syscall.call = NULL;
	} else if (parent->thread.is_shown && tracer.options->follow) {
		feed_show(child, (struct event){ .attach = { ATTACH_BORN, parent->tid, 0 } });
	}
	chaos_birth(child, parent);
	probe_task_born(child, parent);
	patch_task_born(child, parent);
	if (child->vfork.is_child && task_space(child) == task_space(parent))
		vfork_begun(parent, child);
	else if (!(flags & CLONE_THREAD) && !child->thread.is_shown && !release_spares_code(child))
		leave_child_alone(child, flags);
	release_held(tid);
}

void birth_adopt_unreported(struct task *parent)
{
	char *children =
		xstrdup(proc_text(parent->tid, "task/%d/children", proc_id_of(parent->tid)));
	char *rest = children;
	struct status status;

	for (pid_t id; (id = (pid_t)strtol(rest, &rest, 10));) {
		pid_t pid = proc_id_to_tid(id);

		if (task_find(pid) || !status_read(&status, pid) || status.is_zombie ||
		    status.tracer != (uint64_t)getpid())
			continue;

		bool shares_memory = syscall(SYS_kcmp, parent->tid, pid, KCMP_VM, 0L, 0L) == 0;

		adopt(parent, pid, shares_memory ? CLONE_VM | CLONE_VFORK : 0);
	}
	free(children);
}

/* The parent may attach to its child as soon as it knows its id, as a tracer or a debugger does. */
static void await_release(struct task *parent, struct task *child)
{
	if (child->thread.is_shown || child->seccomp.is_filtered || task_space(child)->is_stuck)
		return;
	child->hold.waiting_parent = parent->tid;
	parent->hold.delay_ns = RELEASE_PATIENCE_NS;
}

void birth_reported(struct task *parent)
{
	enum abi abi = task_syscall_abi(parent);
	const struct regs *regs = task_regs(parent);
	bool is_foreign = parent->process->is_foreign;
	enum policy policy = is_foreign ? POLICY_NONE : policy_of(abi, regs_syscall_number(regs));
	uint64_t flags = clone_flags(parent, policy, regs_syscall_argument(regs, abi, 0));
	unsigned long tid;
	struct status status;

	if (!wait_event_message(parent->tid, &tid)) {
		birth_adopt_unreported(parent);
		return;
	}
	if (task_find((pid_t)tid))
		return;
	/* The flags of clone3 are out of reach in a process that is not dumpable. */
	if ((policy == POLICY_CLONE3 || is_foreign) && !flags && status_read(&status, (pid_t)tid) &&
	    status.pid != tid)
		flags = CLONE_THREAD | CLONE_VM;
	adopt(parent, (pid_t)tid, flags);
	if (!(flags & CLONE_VM))
		await_release(parent, task_find((pid_t)tid));
}

void birth_hold_status(const struct waited *waited)
{
	/* A thread's parent may be killed along with it, and then never reports it. */
	if (WIFSTOPPED(waited->status) && waited->status >> 16 == PTRACE_EVENT_EXIT)
		request_try(PTRACE_CONT, waited->tid, 0, 0);
	else
		VEC_PUSH(&held, *waited);
}

void birth_adopt_orphans(struct task *dead)
{
	struct status status;

	for (size_t i = 0; i < held.count;) {
		pid_t tid = held.items[i].tid;

		if (!WIFSTOPPED(held.items[i].status) || !status_read(&status, tid) ||
		    status.pid != (uint64_t)tid || task_find((pid_t)status.parent)) {
			i++;
			continue;
		}
		dead->resumed_at = 0;
		adopt(dead, tid, 0);
		i = 0;
	}
}

void birth_first_stop(struct task *task)
{
	if (task->life == TASK_NEW)
		task_set_life(task, TASK_LIVE);
	task_space(task)->hidden_children -= task->birth.hides_child;
	if (!task_space(task)->is_ready)
		foreign_examine(task);
	foreign_leave_out(task);
	if (task->birth.origin == ORIGIN_ATTACHED)
		sandbox_learn(task);
	if (task->birth.origin == ORIGIN_ATTACHED && task_space(task)->is_altered)
		yield_to_sandbox(task);
	birth_clone_exited(task);
	if (tracer.watches_masks)
		mask_follow(task);
}
