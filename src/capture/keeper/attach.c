#include "capture/keeper/attach.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/keeper/feed.h"
#include "capture/keeper/foreign.h"
#include "capture/keeper/freeze.h"
#include "capture/keeper/keeper.h"
#include "capture/keeper/lifetime.h"
#include "capture/keeper/refusal.h"
#include "capture/ptrace/request.h"
#include "capture/ptrace/status.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/sandbox.h"
#include "capture/syscall/interrupt.h"
#include "core/base/diag.h"
#include "core/base/proc.h"
#include "core/base/text.h"
#include "core/base/tick.h"
#include "core/stream/stream.h"

enum { BIRTH_POLL_US = 100, BIRTH_PATIENCE_NS = 500 * NS_PER_MS };

static struct task *seize(pid_t tid, struct process *process)
{
	struct task *task = task_new(tid, process);

	if (!tracer.options->freeze.is_alone || !freeze_spare(task))
		task_interrupt(task);
	return task;
}

typedef VEC(pid_t) tids;

static bool is_dying(pid_t tid)
{
	siginfo_t change;

	return wait_peek(tid, &change) && change.si_pid &&
	       (change.si_code != CLD_TRAPPED || change.si_status >> 8 == PTRACE_EVENT_EXIT);
}

/* `seized` are threads of the same process that are not tasks yet. */
static bool has_dying_sibling(pid_t tid, const tids *seized)
{
	struct status status;

	VEC_FOR_EACH (sibling, seized)
		if (is_dying(*sibling))
			return true;
	status_read(&status, tid);
	MAP_FOR_EACH (entry, &tasks) {
		const struct task *task = entry->value;

		if (task->process->pid == (pid_t)status.pid && is_dying(task->tid))
			return true;
	}
	return false;
}

struct seizure {
	pid_t tid;
	long options;
	int error;
};

static void seizure_request(void *context)
{
	struct seizure *seizure = context;

	seizure->error =
		request_try(PTRACE_SEIZE, seizure->tid, 0L, seizure->options) == 0 ? 0 : errno;
}

/*
 * Returns 0 or an errno. PTRACE_SEIZE waits for an exec in the process to finish, and the exec
 * waits until we have seen off the threads that it kills. That is EDEADLK.
 */
static int try_seize(pid_t tid, const tids *seized)
{
	/* The command may load its filter before we have seen its first stop. */
	bool is_bound = tracer.has_filter && tid == tracer.command_pid;
	struct seizure seizure = {
		.tid = tid,
		.options = task_options() | (is_bound ? PTRACE_O_EXITKILL : 0),
	};
	siginfo_t change;

	if (wait_peek(tid, &change) || thread_is_kernel_worker(tid))
		return EPERM;
	while (!tick_limit(seizure_request, &seizure)) {
		if (wait_peek(tid, &change))
			return 0;
		if (has_dying_sibling(tid, seized))
			return EDEADLK;
	}
	return seizure.error;
}

static bool has_userfaultfd(pid_t tid)
{
	DIR *folder = opendir(proc_path(tid, "fd").text);
	bool has_one = false;

	if (!folder)
		return false;
	for (int fd; !has_one && proc_next_number(folder, &fd);)
		has_one = strcmp(proc_fd_target(tid, fd), "anon_inode:[userfaultfd]") == 0;
	closedir(folder);
	return has_one;
}

static struct process *process_discover(pid_t pid)
{
	struct process *process = process_new(pid, space_new());

	process->has_unknown_actions = true;
	return process;
}

bool attach_command(pid_t pid)
{
	int error = try_seize(pid, &(tids){ 0 });

	if (error) {
		refusal_explain("trace", pid, error);
		return false;
	}

	struct task *task = seize(pid, process_discover(pid));

	task->birth.is_launching = true;
	task->birth.origin = ORIGIN_LAUNCHED;
	task->process->sandbox = sandbox_inherited();
	task->process->wants_no_new_privs = prctl(PR_GET_NO_NEW_PRIVS, 0L, 0L, 0L, 0L) > 0;
	feed_show(task, (struct event){ .attach = { .cause = ATTACH_LAUNCHED } });
	return true;
}

/* If PTRACE_SEIZE had to wait for the thread's own exec, the thread has its leader's id by now. */
static void add_seized(tids *seized, pid_t tid, pid_t pid)
{
	siginfo_t change;

	if (wait_peek(tid, &change)) {
		VEC_PUSH(seized, tid);
		return;
	}
	VEC_FOR_EACH (known, seized)
		if (*known == pid)
			return;
	if (!task_find(pid))
		VEC_PUSH(seized, pid);
}

/* Adds to `seized` the threads that nobody traces yet. False if an exec is in the way of that. */
static bool seize_threads(pid_t pid, tids *seized)
{
	DIR *folder = opendir(proc_path(pid, "task").text);
	int error = 0;

	if (!folder)
		return true;
	for (pid_t tid; error != EDEADLK && proc_next_tid(folder, &tid);) {
		error = try_seize(tid, seized);
		if (!error)
			add_seized(seized, tid, pid);
	}
	closedir(folder);
	return error != EDEADLK;
}

/* Whether a thread that has been told to stop may still be in a clone that began untraced. */
static bool may_be_cloning(pid_t tid)
{
	siginfo_t change;

	if (!wait_peek(tid, &change) || change.si_pid)
		return false;

	const char *call = proc_text(tid, "syscall");

	/* The file does not say in which ABI the call was made. */
	ABI_FOR_EACH_TRACED (abi)
		if (isdigit(call[0]) && policy_gives_birth(policy_of(abi, strtoul(call, NULL, 10))))
			return true;
	return starts_with(call, "running");
}

/*
 * What such a clone makes is not traced, and would die of our code. A thread can be seized once it
 * is there. A vfork child has left the memory by the time that its parent stops.
 */
static void await_births(struct task *task, uint64_t deadline_ns)
{
	while (may_be_cloning(task->tid)) {
		if (stream_now() > deadline_ns) {
			task->birth.hides_child = true;
			task_space(task)->hidden_children++;
			return;
		}
		usleep(BIRTH_POLL_US);
	}
}

/*
 * Makes tasks of the `seized`, and with `takes_all` of every other thread too. Returns whether it
 * took them all.
 */
static bool gather(struct process *process, tids *seized, bool takes_all)
{
	uint64_t deadline_ns = stream_now() + BIRTH_PATIENCE_NS;

	for (size_t known = 0, first; (first = known) < seized->count;) {
		for (; known < seized->count; known++)
			seize(seized->items[known], process);
		for (size_t i = first; i < known; i++)
			await_births(task_find(seized->items[i]), deadline_ns);
		if (takes_all)
			takes_all = seize_threads(process->pid, seized);
	}
	return takes_all;
}

static struct process *process_find(pid_t pid)
{
	MAP_FOR_EACH (entry, &tasks) {
		const struct task *task = entry->value;

		if (task->process->pid == pid)
			return task->process;
	}
	return NULL;
}

static void show(pid_t tid, uint32_t threads)
{
	struct task *task = task_find(tid);

	if (task && !task->thread.is_shown)
		feed_show(task, (struct event){ .attach = { ATTACH_SEIZED, 0, threads } });
}

static bool attach_thread(pid_t tid)
{
	bool follows = tracer.options->follow;
	/* Any thread may meet a breakpoint, whether it is shown or not. */
	bool takes_all = follows || tracer.alters_all;
	struct status status;
	tids seized = { 0 };

	if (task_find(tid)) {
		show(tid, 1);
		return true;
	}
	if (foreign_is_running(proc_live_thread(tid))) {
		diag_warn(
			"can't attach to process %d: it runs a 32-bit program, whose calls strata "
			"can't decode on %s; trace a 64-bit build of it",
			tid, abi_name(ABI_NATIVE));
		return false;
	}
	if (status_read(&status, tid) && keeper_is_strata((pid_t)status.pid)) {
		diag_warn("can't attach to process %d: it is strata itself; name another process",
			  tid);
		return false;
	}

	int error = try_seize(tid, &seized);

	/* It may have waited for another thread's exec, and then met the dead leader. */
	if (error == EPERM)
		error = try_seize(tid, &seized);
	if (!error) {
		add_seized(&seized, tid, (pid_t)status.pid);
	} else if (!follows || !status.is_zombie || status.threads < 2) {
		refusal_explain("attach to", tid, error);
		return false;
	}
	if (takes_all)
		takes_all = seize_threads((pid_t)status.pid, &seized);
	if (!seized.count) {
		refusal_explain("attach to", proc_live_thread(tid), EPERM);
		return false;
	}

	struct process *process = process_find((pid_t)status.pid);

	if (!process) {
		process = process_discover((pid_t)status.pid);
		process->space->has_userfaults = has_userfaultfd(seized.items[0]);
	}
	takes_all = gather(process, &seized, takes_all);
	process->space->has_untraced_threads =
		!takes_all && status_read(&status, tid) && status.threads > 1;
	for (size_t i = 0; i < (follows ? seized.count : 1); i++)
		show(seized.items[i], i > 0 ? 0 : follows ? seized.count : 1);
	free(seized.items);
	return true;
}

bool attach_running(pid_t tid)
{
	pid_t live = tracer.options->follow ? tid : proc_live_thread(tid);

	if (live != tid)
		diag_warn("the main thread of process %d has exited, so its thread %d is traced "
			  "instead; add -f for all its threads",
			  tid, live);
	return attach_thread(live);
}
