#include "capture/keeper/family.h"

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
#include "capture/keeper/release.h"
#include "capture/keeper/signals.h"
#include "capture/keeper/vfork.h"
#include "capture/keeper/yield.h"
#include "capture/ptrace/status.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/journal.h"
#include "capture/remote/memory.h"
#include "capture/remote/sandbox.h"
#include "capture/syscall/syscall.h"
#include "core/base/proc.h"
#include "core/base/proc_id.h"
#include "core/base/units.h"
#include "core/stream/stream.h"

enum { RELEASE_PATIENCE_NS = 2 * NS_PER_S };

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

void family_clone_entered(struct task *task)
{
	struct syscall *clone = &task->syscall;
	uint64_t flags = clone_flags(task, clone->policy, clone->args[0]);

	if (!(flags & CLONE_UNTRACED))
		return;
	if (task->is_filtered || task_space(task)->is_altered) {
		clone->was_untraced = true;
		clone_set_untraced(task, clone, false);
	} else if (flags & CLONE_VM) {
		task_space(task)->has_untraced_threads = true;
	}
}

void family_clone_exited(struct task *task)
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
		signals_clear_handlers(process);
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

/* One that shares its parent's memory for good can be let go only if the parent goes by stops. */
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

	child->is_born = true;
	child->thread_pointer = parent->thread_pointer;
	child->is_filtered = parent->is_filtered;
	child->is_vforked = (flags & (CLONE_VM | CLONE_VFORK)) == (CLONE_VM | CLONE_VFORK);
	if (parent->syscall.was_untraced) {
		child->syscall = parent->syscall;
		child->syscall.is_open = false;
		child->syscall.call = NULL;
	} else if (parent->thread.is_shown && tracer.options->follow) {
		feed_show(child, (struct event){ .attach = { ATTACH_BORN, parent->tid, 0 } });
	}
	chaos_birth(child, parent);
	EXTENSIONS_CALL(task_born, child, parent);
	if (child->is_vforked && task_space(child) == task_space(parent) &&
	    parent->stop == STOP_EVENT)
		vfork_begun(parent, child);
	else if (!(flags & CLONE_THREAD) && !child->thread.is_shown && !release_spares_code(child))
		leave_child_alone(child, flags);
	release_held(tid);
}

static bool fetch_event_message(pid_t tid, unsigned long *message)
{
	return ptrace(PTRACE_GETEVENTMSG, tid, 0L, message) == 0 && wait_still_holds(tid);
}

/* A task that is killed within fork never reports its child, but still has it. */
static void adopt_unreported(struct task *parent)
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
	if (child->thread.is_shown || child->is_filtered || task_space(child)->is_stuck)
		return;
	child->waiting_parent = parent->tid;
	parent->delay_ns = RELEASE_PATIENCE_NS;
}

void family_birth(struct task *parent)
{
	enum abi abi = task_syscall_abi(parent);
	const struct regs *regs = task_regs(parent);
	bool is_foreign = parent->process->is_foreign;
	enum policy policy = is_foreign ? POLICY_NONE : policy_of(abi, regs_syscall_number(regs));
	uint64_t flags = clone_flags(parent, policy, regs_syscall_argument(regs, abi, 0));
	unsigned long tid;
	struct status status;

	if (!fetch_event_message(parent->tid, &tid)) {
		adopt_unreported(parent);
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

void family_hold(const struct waited *waited)
{
	/* A thread's parent may be killed along with it, and then never reports it. */
	if (WIFSTOPPED(waited->status) && waited->status >> 16 == PTRACE_EVENT_EXIT)
		ptrace(PTRACE_CONT, waited->tid, 0L, 0L);
	else
		VEC_PUSH(&held, *waited);
}

/* The same for a child that has another parent by now, and whose moment of birth is not known. */
static void adopt_orphans(struct task *dead)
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

void family_first_stop(struct task *task)
{
	task->is_new = false;
	task_space(task)->hidden_children -= task->hides_child;
	if (!task_space(task)->is_ready)
		foreign_examine(task);
	foreign_leave_out(task);
	if (!task->is_born)
		sandbox_learn(task);
	if (!task->is_born && task_space(task)->is_altered)
		yield_to_sandbox(task);
	family_clone_exited(task);
	if (tracer.watches_masks)
		task->blocked = signals_fetch_mask(task);
}

/* The thread takes the leader's id, and the leader vanishes without a status. */
static void supersede(struct task *task, struct task *leader, pid_t pid)
{
	pid_t former_tid = task->tid;
	bool was_shown = task->thread.is_shown;

	if (leader) {
		syscall_abandon_all(leader, CALL_UNFINISHED);
		if (was_shown)
			stream_forget(&leader->thread);
		task->thread.is_shown |= leader->thread.is_shown;
		task_free(leader);
	}
	map_remove(&tasks, former_tid);
	task->tid = task->thread.tid = pid;
	map_put(&tasks, pid, task);
	if (was_shown)
		stream_emit(&task->thread,
			    (struct event){ .type = EVENT_SUPERSEDED, .former_tid = former_tid });
}

/* Of a process's threads, only the leader and the one that ran exec are left at that stop. */
static struct task *find_who_ran_exec(pid_t pid)
{
	unsigned long former_tid;

	/* A thread that was seized late in its exec is known only by the id that it has taken. */
	if (fetch_event_message(pid, &former_tid))
		return task_find(task_find((pid_t)former_tid) ? (pid_t)former_tid : pid);
	MAP_FOR_EACH (entry, &tasks) {
		struct task *task = entry->value;

		if (task->process->pid == pid && task->tid != pid)
			return task;
	}
	return task_find(pid);
}

struct task *family_exec(pid_t pid)
{
	struct task *task = find_who_ran_exec(pid);

	if (!task)
		return NULL;
	task->stop = STOP_NONE;
	task->is_fresh_exec = true;
	EXTENSIONS_CALL(task_stopped, task);
	if (task->tid != pid)
		supersede(task, task_find(pid), pid);
	signals_clear_handlers(task->process);
	task->blocked = signals_fetch_mask(task);
	foreign_examine(task);
	if (tracer.options->detach_on_exec && !task->is_launching) {
		syscall_abandon_all(task, CALL_DETACHED);
		stream_hide(&task->thread, (struct event){ .type = EVENT_DETACH });
	}
	task->is_launching = task->is_vforked = task->is_dispatched = false;
	task->restart = (struct restart){ 0 };
	stream_emit(&task->thread, (struct event){ .type = EVENT_EXEC });
	sandbox_explain_exec(task);

	/* The calls around execve end with the old image, but execve has to end before them. */
	task->stop = STOP_EVENT;
	if (task->syscall.is_open)
		syscall_exited(task, 0);
	syscall_abandon_all(task, CALL_UNFINISHED);
	foreign_leave_out(task);
	EXTENSIONS_CALL(task_freed, task);
	process_renew_space(task->process);
	return task;
}

void family_space_ready(struct task *task)
{
	struct space *space = task_space(task);

	space->is_ready = true;
	if (tracer.is_ending || task->process->is_foreign)
		return;
	if (tracer.watches_masks && task->process->has_unknown_actions)
		signals_learn_actions(task);
	task->process->has_unknown_actions = false;
	EXTENSIONS_CALL(space_ready, task);
}

void family_exiting(struct task *task)
{
	adopt_unreported(task);
	task_note_exiting(task);
	snprintf(task->last_name, sizeof task->last_name, "%s", proc_text(task->tid, "comm"));
	/* The clock is gone by the time the death is reported. Each reading visits every thread. */
	if (task->process->live_tasks <= 1 || task->tid == task->process->pid)
		task_note_cpu_time(task);
	syscall_abandon_all(task, CALL_UNFINISHED);
}

/*
 * If a thread that we don't trace runs exec, it takes over the leader's id, and the leader vanishes
 * without a status. Its exit stop is no sure warning: a task that is killed while we hold it moves
 * on to that stop by itself, and we then resume it from there unawares.
 */
static bool may_vanish(const struct task *task)
{
	return task->tid == task->process->pid &&
	       (task_space(task)->has_untraced_threads || task->is_new);
}

/* A leader sends SIGCHLD as it becomes a zombie, but not as it vanishes. So zombies are polled. */
uint64_t family_sweep(void)
{
	enum { PAUSE_NS = 2 * NS_PER_MS, PAUSE_NS_PER_TASK = 10 * NS_PER_US };
	enum { ZOMBIE_PERIOD_MAX_NS = 100 * NS_PER_MS };
	static uint64_t due_ns, zombie_free_ns;
	uint64_t now = stream_now();
	bool has_zombie = false;
	VEC(struct task *) vanished = { 0 };

	if (now < due_ns)
		return due_ns - now;
	due_ns = now + PAUSE_NS + tasks.count * PAUSE_NS_PER_TASK;
	MAP_FOR_EACH (entry, &tasks) {
		struct task *task = entry->value;
		struct status status;

		if (!may_vanish(task))
			continue;
		/* In this order, since it may vanish between the two looks. */
		has_zombie |= !status_read(&status, task->tid) || status.is_zombie;
		if (!wait_is_possible(task->tid))
			VEC_PUSH(&vanished, task);
	}
	VEC_FOR_EACH (task, &vanished) {
		syscall_abandon_all(*task, CALL_UNFINISHED);
		stream_hide(&(*task)->thread, (struct event){ .type = EVENT_DETACH });
		task_free(*task);
	}
	free(vanished.items);
	if (!has_zombie)
		zombie_free_ns = now;
	if (vanished.count)
		return 0;
	/* In an exec, it is a zombie only for a moment. */
	return has_zombie ? MIN(now - zombie_free_ns, ZOMBIE_PERIOD_MAX_NS) : FOREVER;
}

void family_death(struct task *task, int wait_status)
{
	syscall_abandon_all(task, CALL_UNFINISHED);
	if (task->process->tasks == 1)
		adopt_orphans(task);
	stream_hide(&task->thread,
		    (struct event){ .type = EVENT_EXITED, .wait_status = wait_status });
	task_free(task);
}
