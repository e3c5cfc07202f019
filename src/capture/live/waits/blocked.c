#include "capture/live/waits/blocked.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/live/waits/census.h"
#include "capture/ptrace/proc_snapshot.h"
#include "capture/ptrace/status.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/memory.h"
#include "capture/remote/rewind.h"
#include "capture/syscall/interrupt.h"
#include "core/base/proc.h"
#include "core/base/proc_id.h"
#include "core/stream/stream.h"

enum { NO_TIMEOUT = -1, MOST_POLLED = 1 << 16 };

void blocked_doubt(struct blocked *blocked, const char *reason)
{
	if (!blocked->wait_reason.doubt.size)
		buf_text(&blocked->wait_reason.doubt, reason);
}

/* `wanted` is as for waitpid. In another namespace, ids mean other processes than ours do. */
static void add_children(struct blocked *blocked, pid_t wanted, bool sees_stops)
{
	const struct resident *all;
	size_t count = census_residents(&all);
	pid_t pid = blocked->task->process->pid;
	struct wait_reason *wait_reason = &blocked->wait_reason;
	struct status status;

	wait_reason->state.is_closed = true;
	for (const struct resident *child = all; child < all + count; child++) {
		if (child->parent != pid || !status_read(&status, child->pid))
			continue;
		if (wanted > 0 ? (pid_t)status.inner_tid != wanted
			       : wanted != -1 && child->group != (wanted ? -wanted : getpgid(pid)))
			continue;

		const struct task *task = task_find(child->pid);

		census_add_blocker(wait_reason, child->pid, 0);
		if (child->is_zombie || (sees_stops && task && task->hold.is_job_stopped))
			wait_reason->state.is_closed = false;
	}
	if (wanted <= 0 && blocked->task->process->tasks > 1)
		blocked_doubt(blocked, "another thread may start a child that ends");
}

static void on_wait(struct blocked *blocked)
{
	add_children(blocked, (pid_t)blocked->args[0], blocked->args[2] & WUNTRACED);
}

static void on_waitid(struct blocked *blocked)
{
	enum { BY_PIDFD = 3 };
	uint32_t type = blocked->args[0];
	pid_t id = (pid_t)blocked->args[1];

	if (type == BY_PIDFD) {
		const char *info = proc_text(blocked->task->tid, "fdinfo/%d", id);
		struct status status;

		if (!status_read(&status, proc_id_to_tid((pid_t)proc_number(info, "\nPid:", 10))))
			return;
		id = (pid_t)status.inner_tid;
	}
	add_children(blocked,
		     type == P_ALL    ? -1
		     : type == P_PGID ? -id
				      : id,
		     blocked->args[3] & WSTOPPED);
}

static void on_open(struct blocked *blocked)
{
	char path[PATH_MAX];
	int error;
	size_t size = memory_read_some(blocked->task, blocked->args[blocked->call[4] != '\0'], path,
				       sizeof path, &error);

	buf_add(&blocked->wait_reason.object, path, strnlen(path, size));
}

static const struct waiting_call {
	const char *names;
	enum wait_kind kind;
	void (*study)(struct blocked *blocked);
	int timeout; /* The argument that has one, or points to one. */
	bool is_in_ms;
} waiting_calls[] = {
	{ " futex futex_time64 ", WAIT_FUTEX, blocked_on_futex, 3, false },
	{ " read readv recv recvfrom recvmsg ", WAIT_READ, blocked_on_descriptor, NO_TIMEOUT,
	  false },
	{ " recvmmsg recvmmsg_time64 ", WAIT_READ, blocked_on_descriptor, 4, false },
	{ " write writev send sendto sendmsg sendmmsg sendfile sendfile64 ", WAIT_WRITE,
	  blocked_on_descriptor, NO_TIMEOUT, false },
	{ " accept accept4 ", WAIT_ACCEPT, blocked_on_descriptor, NO_TIMEOUT, false },
	{ " connect ", WAIT_CONNECT, blocked_on_descriptor, NO_TIMEOUT, false },
	{ " open openat openat2 ", WAIT_OPEN, on_open, NO_TIMEOUT, false },
	{ " poll ", WAIT_POLL, blocked_on_poll, 2, true },
	{ " ppoll ppoll_time64 ", WAIT_POLL, blocked_on_poll, 2, false },
	{ " select _newselect pselect6 pselect6_time64 ", WAIT_POLL, blocked_on_select, 4, false },
	{ " epoll_wait epoll_pwait ", WAIT_POLL, blocked_on_epoll, 3, true },
	{ " epoll_pwait2 ", WAIT_POLL, blocked_on_epoll, 3, false },
	{ " flock ", WAIT_FILE_LOCK, blocked_on_flock, NO_TIMEOUT, false },
	{ " fcntl fcntl64 ", WAIT_FILE_LOCK, blocked_on_fcntl, NO_TIMEOUT, false },
	{ " wait4 waitpid ", WAIT_CHILD, on_wait, NO_TIMEOUT, false },
	{ " waitid ", WAIT_CHILD, on_waitid, NO_TIMEOUT, false },
	{ " nanosleep clock_nanosleep clock_nanosleep_time64 ", WAIT_SLEEP, NULL, NO_TIMEOUT,
	  false },
	{ " pause rt_sigsuspend sigsuspend ", WAIT_SIGNAL, NULL, NO_TIMEOUT, false },
	{ " rt_sigtimedwait rt_sigtimedwait_time64 ", WAIT_SIGNAL, NULL, 2, false },
};

/* The kernel hides which call restart_syscall resumes, but its arguments are still in place. */
static const char *resumed_call(struct blocked *blocked)
{
	const char *name = syscall_name(blocked->abi, blocked->task->interruption.number);
	const uint64_t *args = blocked->args;
	uint64_t command = args[1] & (uint64_t)FUTEX_CMD_MASK;
	uint32_t word;

	if (name)
		return name;
	if (args[0] < PAGE_BYTES)
		return args[2] < PAGE_BYTES || !args[0] ? "restart_syscall" : "clock_nanosleep";
	if ((command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) &&
	    memory_read(blocked->task, args[0], &word, sizeof word) && word == (uint32_t)args[2] &&
	    memory_word(blocked->task, args[3] + abi_word_size(blocked->abi)) < NS_PER_S &&
	    args[3] >= PAGE_BYTES)
		return "futex";
	return args[1] && args[1] < MOST_POLLED ? "poll" : "nanosleep";
}

static void note_call_alone(struct blocked *blocked, const char *name)
{
	blocked->wait_reason.state.kind = WAIT_OTHER;
	buf_text(&blocked->wait_reason.call, name);
	buf_text(&blocked->wait_reason.note, "a signal has overwritten its first argument");
}

/* False unless the thread was waiting in a system call that can be studied. */
static bool read_call(struct blocked *blocked)
{
	struct task *task = blocked->task;
	struct left_call left;

	if (task->stop == STOP_ENTRY || task->stop == STOP_EVENT || !rewind_find_call(task, &left))
		return false;

	const char *name = syscall_name(left.abi, left.number);

	if (!rewind_read_arguments(task, left.abi, blocked->args)) {
		if (name && left.result == -EINTR)
			note_call_alone(blocked, name);
		return false;
	}
	blocked->abi = left.abi;
	blocked->call = policy_of(left.abi, left.number) == POLICY_RESTART ? resumed_call(blocked)
			: name                                             ? name
			       : "an unknown system call";
	/* A write that has filled its pipe and waits for more room returns what it has written. */
	if (left.result > 0 && strcmp(blocked->call, "write") == 0)
		return (uint64_t)left.result < blocked->args[2];
	return left.result == -EINTR || result_asks_restart(left.result);
}

/* A handler ends any wait but a lock's. Nobody can read another process's alarm. */
static void doubt_signals(struct blocked *blocked)
{
	struct task *task = blocked->task;
	struct status status;

	status_read(&status, task->tid);
	if (status.caught & signal_bit(SIGALRM))
		blocked_doubt(blocked, "it handles SIGALRM, so an alarm may be set");
	if (*proc_text(task->process->pid, "timers"))
		blocked_doubt(blocked, "it has a timer");
	if (task->signal && !tracer_signal_ends_command(task))
		blocked_doubt(blocked, "a signal is arriving");
}

static void study_call(struct blocked *blocked)
{
	struct thread_activity *state = &blocked->wait_reason.state;
	char *word = xasprintf(" %s ", blocked->call);

	buf_text(&blocked->wait_reason.call, blocked->call);
	state->kind = strcmp(blocked->call, "restart_syscall") == 0 ? WAIT_SLEEP : WAIT_OTHER;
	for (size_t i = 0; i < ARRAY_LENGTH(waiting_calls); i++) {
		const struct waiting_call *call = &waiting_calls[i];

		if (!strstr(call->names, word))
			continue;
		state->kind = call->kind;
		if (call->timeout != NO_TIMEOUT)
			state->is_timed = call->is_in_ms
						  ? (int32_t)blocked->args[call->timeout] >= 0
						  : blocked->args[call->timeout] != 0;
		if (call->study)
			call->study(blocked);
		if (state->is_closed && call->kind != WAIT_FUTEX)
			doubt_signals(blocked);
	}
	free(word);
}

static void study_uninterruptible(struct blocked *blocked, int64_t number)
{
	struct wait_reason *wait_reason = &blocked->wait_reason;
	const char *function = proc_text(blocked->task->tid, "wchan");

	wait_reason->state.kind = WAIT_KERNEL;
	buf_text(&wait_reason->call, blocked->call ? blocked->call : "");
	if (*function && strcmp(function, "0") != 0)
		buf_printf(&wait_reason->note, "at %s in the kernel", function);
	if (!policy_gives_birth(policy_of(blocked->abi, number)))
		return;
	add_children(blocked, -1, false);
	wait_reason->state.is_closed = false;
}

/* The thread has not stopped, so there is only what /proc says. */
static void study_sleeper(struct blocked *blocked)
{
	struct task *task = blocked->task;
	struct proc_snapshot proc_snapshot;
	struct status status;

	if (!proc_snapshot_take(&proc_snapshot, task->tid))
		return;
	blocked->abi = proc_snapshot.abi;
	blocked->call = syscall_name(proc_snapshot.abi, proc_snapshot.number);
	memcpy(blocked->args, proc_snapshot.args, sizeof proc_snapshot.args);
	if (status_read(&status, task->tid) && status.is_uninterruptible)
		study_uninterruptible(blocked, proc_snapshot.number);
	else if (blocked->call && interrupt_would_show(&proc_snapshot, task))
		study_call(blocked);
	else
		buf_text(&blocked->wait_reason.note, "it woke while the others were being stopped");
	blocked->wait_reason.state.is_closed &=
		task->hold.spared_at == proc_snapshot_sleeps(task->tid);
}

void blocked_tell(struct task *task, struct buf *answer)
{
	struct blocked blocked = { .task = task,
				   .wait_reason.state.is_stopped = task->hold.is_job_stopped };

	if (task->life == TASK_EXITING)
		buf_text(&blocked.wait_reason.note, "it is exiting");
	else if (!task_is_stopped(task))
		study_sleeper(&blocked);
	else if (read_call(&blocked))
		study_call(&blocked);
	wait_reason_pack(&blocked.wait_reason, answer);
	wait_reason_free(&blocked.wait_reason);
}
