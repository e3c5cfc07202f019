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
#include "capture/ptrace/status.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/sandbox.h"
#include "core/base/diag.h"
#include "core/base/linux.h"
#include "core/base/privilege.h"
#include "core/base/proc.h"
#include "core/base/text.h"
#include "core/base/tick.h"
#include "core/stream/stream.h"

enum { YAMA_DESCENDANTS = 1, YAMA_ADMIN = 2, YAMA_NOBODY = 3 };
enum { BIRTH_POLL_US = 100, BIRTH_PATIENCE_NS = 500 * NS_PER_MS };

static int yama_scope(void)
{
	FILE *file = fopen("/proc/sys/kernel/yama/ptrace_scope", "re");

	if (!file)
		return 0;

	int digit = fgetc(file);

	fclose(file);
	return digit - '0';
}

/*
 * io_uring and vhost add threads that never leave the kernel. They stop for a tracer like others,
 * but a call that was injected into one would never be made.
 */
static bool is_kernel_worker(pid_t tid)
{
	enum { STAT_FLAGS = 9, IO_WORKER = 0x10, USER_WORKER = 0x4000 };

	return proc_stat_field(tid, STAT_FLAGS) &
	       (IO_WORKER | (linux_is_at_least(6, 4) ? USER_WORKER : 0));
}

/* The kernel says EPERM for every reason. The caller frees the text. */
static char *refusal(pid_t tid, int error)
{
	struct status status;
	int yama = yama_scope();
	bool is_root = geteuid() == 0;

	if (!status_read(&status, tid) || error == ESRCH)
		return xstrdup("there is no such process; check the id with ps");
	if (error == EDEADLK)
		return xstrdup("its process is running exec; attach again once that is done");
	if (status.tracer &&
	    strcmp(proc_text((pid_t)status.tracer, "comm"), "strata-keeper\n") == 0)
		return xasprintf(
			"process %d already traces it; that is another strata, or stays from "
			"one until a blocked call ends, so end that trace or try again later",
			(int)status.tracer);
	if (status.tracer)
		return xasprintf("process %d already traces it; end that tracer or debugger first",
				 (int)status.tracer);
	if (status.is_zombie)
		return xstrdup("it has exited; name a process or thread that is alive");
	if (status.is_kernel_thread || is_kernel_worker(tid))
		return xstrdup("it is a kernel thread; name a process that runs a program");
	if (!is_root && status.uid != getuid())
		return xasprintf("it belongs to another user (uid %d); run strata as that user or "
				 "as root",
				 (int)status.uid);
	if (status.uid != getuid() && !privilege_is_held(CAP_SYS_PTRACE))
		return xasprintf("it belongs to another user (uid %d); %s", (int)status.uid,
				 PRIVILEGE_REMEDY(CAP_SYS_PTRACE));
	if (yama == YAMA_NOBODY)
		return xstrdup("Yama forbids ptrace (kernel.yama.ptrace_scope is 3); boot with a "
			       "lower value");
	if (!privilege_is_held(CAP_SYS_PTRACE) &&
	    yama >= (tid == tracer.command_pid ? YAMA_ADMIN : YAMA_DESCENDANTS))
		return xasprintf("Yama forbids it (kernel.yama.ptrace_scope is %d); %s, or set "
				 "that to 0 with sysctl",
				 yama, PRIVILEGE_REMEDY(CAP_SYS_PTRACE));
	if (is_root || prctl(PR_GET_SECCOMP) != 0)
		return xstrdup("ptrace is forbidden here, as in a container; give the container "
			       "the capability (--cap-add=SYS_PTRACE) and a seccomp profile that "
			       "allows it");
	return xstrdup("it is not dumpable (setuid, or by its own choice); run strata as root");
}

static void explain(const char *action, pid_t tid, int error)
{
	char *why = refusal(tid, error);

	diag_warn("can't %s process %d: %s", action, tid, why);
	free(why);
}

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

	seizure->error = ptrace(PTRACE_SEIZE, seizure->tid, 0L, seizure->options) == 0 ? 0 : errno;
}

/*
 * Returns 0 or an errno. PTRACE_SEIZE waits for an exec in the process to finish, and the exec
 * waits until we have seen off the threads that it kills. That is EDEADLK.
 */
static int try_seize(pid_t tid, const tids *seized)
{
	/* The command may load its filter before we have seen its first stop. */
	struct seizure seizure = {
		.tid = tid,
		.options = task_options() | (tid == tracer.command_pid ? PTRACE_O_EXITKILL : 0),
	};
	siginfo_t change;

	if (wait_peek(tid, &change) || is_kernel_worker(tid))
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
		explain("trace", pid, error);
		return false;
	}

	struct task *task = seize(pid, process_discover(pid));

	task->is_launching = task->is_born = true;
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
			task->hides_child = true;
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

	/* It may have waited for another thread's exec, and then met the leader that this killed.
	 */
	if (error == EPERM)
		error = try_seize(tid, &seized);
	if (!error) {
		add_seized(&seized, tid, (pid_t)status.pid);
	} else if (!follows || !status.is_zombie || status.threads < 2) {
		explain("attach to", tid, error);
		return false;
	}
	if (takes_all)
		takes_all = seize_threads((pid_t)status.pid, &seized);
	if (!seized.count) {
		explain("attach to", proc_live_thread(tid), EPERM);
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
