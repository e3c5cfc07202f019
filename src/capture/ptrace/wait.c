#include "capture/ptrace/wait.h"

#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/ptrace/request.h"
#include "capture/ptrace/spin.h"
#include "capture/ptrace/status.h"
#include "capture/ptrace/tracer.h"
#include "core/base/compat.h"
#include "core/base/linux.h"
#include "core/stream/stream.h"

enum {
	CROWD_TASKS = 64,
	TRIES_BY_ID = 6,
	FINDS_BEFORE_ROLL_CALL = 8,
	SEARCH_PAUSE_NS_PER_TASK = 1000, /* About twenty times what a search takes. */
};

enum { CUT_SHORT_MAX = 64 };
enum { ZOMBIE_CHECK_NS = 10 * NS_PER_MS };

struct expected {
	pid_t tid;
	int tries;
};

static VEC(struct waited) queue;
static size_t queue_start;
static uint64_t reaped, quiet_ns;

static VEC(struct expected) expected;
static uint64_t search_due_ns;
static bool owes_search;

/* Before Linux 5.14, to ask by id is a search too. */
static bool is_crowded(void)
{
	return tasks.count > CROWD_TASKS && linux_is_at_least(5, 14);
}

void wait_expect(pid_t tid)
{
	if (tid > 0 && is_crowded())
		VEC_PUSH(&expected, (struct expected){ tid, TRIES_BY_ID });
}

static uint64_t system_ns_of(const struct rusage *usage)
{
	return (uint64_t)usage->ru_stime.tv_sec * NS_PER_S + usage->ru_stime.tv_usec * NS_PER_US;
}

static bool reap(pid_t tid, struct waited *waited)
{
	struct rusage usage = { 0 };

	waited->tid = wait4(tid, &waited->status, __WALL | WNOHANG,
			    tracer.options->system_times ? &usage : NULL);
	waited->system_ns = system_ns_of(&usage);
	reaped += waited->tid > 0;
	return waited->tid > 0;
}

/* As reap, but leaves the status with the kernel. It is 0 unless it is of a signal's stop. */
static bool peek(pid_t tid, struct waited *waited)
{
	struct rusage usage = { 0 };
	siginfo_t info = { 0 };

	syscall(SYS_waitid, tid < 0 ? P_ALL : P_PID, MAX(tid, 0), &info,
		WEXITED | WNOHANG | WNOWAIT | __WALL, tracer.options->system_times ? &usage : NULL);

	bool is_signal = info.si_code == CLD_TRAPPED && info.si_status < NSIG;

	*waited = (struct waited){ info.si_pid, is_signal ? W_STOPCODE(info.si_status) : 0,
				   system_ns_of(&usage) };
	return waited->tid > 0;
}

static bool is_queued(pid_t tid)
{
	for (size_t i = queue_start; i < queue.count; i++)
		if (queue.items[i].tid == tid)
			return true;
	return false;
}

/* The program must not get a signal that a trap or a fault of ours has raised. */
static bool may_be_ours(const struct task *task, int signal)
{
	return task_space(task)->is_altered &&
	       (signal == SIGTRAP || signal == SIGILL || signal == SIGSEGV || signal == SIGBUS ||
		signal == SIGSYS);
}

uint64_t wait_count(void)
{
	return reaped;
}

uint64_t wait_quiet_ns(void)
{
	return quiet_ns;
}

void wait_note_quiet(void)
{
	quiet_ns = stream_now();
}

void wait_put_back(const struct waited *waited)
{
	VEC_PUSH(&queue, *waited);
}

enum finding { FOUND_NONE, FOUND_TAKEN, FOUND_LEFT };

/*
 * Queues a status. If the tracer dies, a task at a signal's stop gets its signal only if the status
 * has not been taken. So such a status is left with the kernel, where it hides those after it until
 * the task is resumed. If it is met again or has to be taken, the task is bound to the tracer
 * first.
 */
static enum finding enqueue(pid_t tid, bool may_leave)
{
	struct waited seen, taken;

	if (!peek(tid, &seen))
		return FOUND_NONE;

	struct task *task = seen.status ? task_find(seen.tid) : NULL;
	bool is_known = task && (task_is_stopped(task) || is_queued(seen.tid));

	if (task && !is_known && may_leave && !may_be_ours(task, WSTOPSIG(seen.status))) {
		reaped++;
		wait_put_back(&seen);
		return FOUND_LEFT;
	}
	if (task)
		task_bind(task);
	if (!reap(seen.tid, &taken))
		return FOUND_NONE;
	if (taken.tid == tracer.rescuer)
		tracer.rescuer = 0;
	else if (!is_known || taken.status != seen.status)
		wait_put_back(&taken);
	return FOUND_TAKEN;
}

static bool dequeue(struct waited *waited)
{
	if (queue_start == queue.count) {
		queue_start = queue.count = 0;
		return false;
	}
	*waited = queue.items[queue_start++];
	wait_expect(waited->tid);
	return true;
}

/* Each search starts from the top, so when many are ready it is cheaper to ask them all by id. */
static void search(void)
{
	static unsigned
		cut_short; /* So many searches in a row have ended at a status that was left. */
	enum finding finding;

	for (size_t finds = 1; (finding = enqueue(-1, cut_short < CUT_SHORT_MAX)) == FOUND_TAKEN &&
			       (tasks.count > 1 || queue_start == queue.count);
	     finds++)
		if (finds % FINDS_BEFORE_ROLL_CALL == 0 && is_crowded())
			MAP_FOR_EACH (entry, &tasks)
				enqueue((pid_t)entry->key, false);
	cut_short = finding == FOUND_LEFT && tasks.count > 1 ? cut_short + 1 : 0;
	owes_search = cut_short > 0 && is_crowded();
	if (is_crowded() && !owes_search)
		search_due_ns = stream_now() + tasks.count * SEARCH_PAUSE_NS_PER_TASK;
}

static void ask_expected(void)
{
	size_t kept = 0;

	VEC_FOR_EACH (each, &expected)
		if (enqueue(each->tid, true) == FOUND_NONE && --each->tries > 0)
			expected.items[kept++] = *each;
	expected.count = kept;
}

bool wait_next(struct waited *waited)
{
	if (dequeue(waited))
		return true;
	expected.count = 0;
	search();
	return dequeue(waited);
}

bool wait_next_likely(struct waited *waited)
{
	if (!is_crowded())
		return wait_next(waited);
	if (dequeue(waited))
		return true;
	ask_expected();
	owes_search = true;
	if (stream_now() >= search_due_ns)
		search();
	return dequeue(waited);
}

uint64_t wait_patience(void)
{
	if (!owes_search)
		return FOREVER;

	uint64_t now = stream_now();

	return search_due_ns - MIN(search_due_ns, now);
}

bool wait_next_eagerly(struct waited *waited, uint64_t patience_ns)
{
	struct spin spin;
	bool has_come = wait_next_likely(waited);

	if (has_come || !spin_begin(&spin, patience_ns))
		return has_come;
	while (!has_come) {
		quiet_ns = spin.turn_ns;
		if (!spin_turn(&spin))
			break;
		has_come = wait_next_likely(waited);
	}
	spin_end(&spin, has_come);
	return has_come;
}

static bool reap_eagerly(pid_t tid, struct waited *waited)
{
	struct spin spin;
	bool has_come = false;

	if (!spin_begin(&spin, FOREVER))
		return false;
	while (!has_come && spin_turn(&spin))
		has_come = reap(tid, waited);
	spin_end(&spin, has_come);
	return has_come;
}

/*
 * The task may have been killed, and resumed by us from its exit stop. If it is a leader, it then
 * has no status until its threads are gone, and they wait for us at their own exit stops.
 */
bool wait_for(pid_t tid, struct waited *waited)
{
	const struct timespec period = { .tv_nsec = ZOMBIE_CHECK_NS };
	struct status status;
	sigset_t child;

	if (reap_eagerly(tid, waited))
		return true;
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	while (!reap(tid, waited)) {
		if (waited->tid < 0)
			return false;
		owes_search = true; /* The signal that is taken here may be about another task. */
		if (sigtimedwait(&child, NULL, &period) < 0 && status_read(&status, tid) &&
		    status.is_zombie)
			return false;
	}
	return true;
}

bool wait_peek(pid_t tid, siginfo_t *change)
{
	*change = (siginfo_t){ 0 };
	return waitid(P_PID, tid, change, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

bool wait_is_possible(pid_t tid)
{
	siginfo_t change;

	return wait_peek(tid, &change) || is_queued(tid);
}

bool wait_still_holds(pid_t tid)
{
	siginfo_t info;

	return request_try(PTRACE_GETSIGINFO, tid, 0, (uintptr_t)&info) == 0 &&
	       info.si_code != (PTRACE_EVENT_EXIT << 8 | SIGTRAP);
}

bool wait_event_message(pid_t tid, unsigned long *message)
{
	return request_try(PTRACE_GETEVENTMSG, tid, 0, (uintptr_t)message) == 0 &&
	       wait_still_holds(tid);
}
