#include "capture/ptrace/wait.h"

#include <sched.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "capture/ptrace/request.h"
#include "capture/ptrace/status.h"
#include "capture/ptrace/tracer.h"
#include "core/base/linux.h"
#include "core/stream/stream.h"

enum {
	SPIN_NS = 60 * NS_PER_US,
	SLICE_LOST_NS = 500 * NS_PER_US,
	SLICE_LOST_FACTOR = 50,
	SPIN_CREDIT_MAX = 8,
	SPIN_RETRY_PERIOD = 32, /* Waits between tries, once spinning has stopped paying. */
};

enum {
	CROWD_TASKS = 64,
	TRIES_BY_ID = 6,
	FINDS_BEFORE_ROLL_CALL = 8,
	SEARCH_PAUSE_NS_PER_TASK = 1000, /* About twenty times what a search takes. */
};

enum { ZOMBIE_CHECK_NS = 10 * NS_PER_MS };

struct expected {
	pid_t tid;
	int tries;
};

static VEC(struct waited) queue;
static size_t queue_start;
static uint64_t reaped;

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

/*
 * Once its status is taken, a signal's stop ends with no signal if the tracer dies. A thread at a
 * breakpoint would go on in the middle of an instruction, so it is bound to the tracer first.
 * Returns the task that has a status, or what wait4 would if none has.
 */
static pid_t bind_if_signalled(pid_t tid, int flags)
{
	siginfo_t info = { 0 };

	if (waitid(tid < 0 ? P_ALL : P_PID, MAX(tid, 0), &info,
		   WEXITED | WNOWAIT | __WALL | flags) != 0)
		return -1;

	struct task *task = task_find(info.si_pid);

	if (task && info.si_code == CLD_TRAPPED && info.si_status < NSIG &&
	    task_space(task)->is_altered)
		task_set_options(task, PTRACE_O_EXITKILL);
	return info.si_pid;
}

static bool reap(pid_t tid, int flags, struct waited *waited)
{
	struct rusage usage = { 0 };

	if (tracer.has_lifeline && (waited->tid = tid = bind_if_signalled(tid, flags)) <= 0)
		return false;
	waited->tid = wait4(tid, &waited->status, __WALL | flags,
			    tracer.options->system_times ? &usage : NULL);
	waited->system_ns =
		(uint64_t)usage.ru_stime.tv_sec * NS_PER_S + usage.ru_stime.tv_usec * NS_PER_US;
	reaped += waited->tid > 0;
	return waited->tid > 0;
}

uint64_t wait_count(void)
{
	return reaped;
}

void wait_put_back(const struct waited *waited)
{
	VEC_PUSH(&queue, *waited);
}

static bool enqueue(pid_t tid)
{
	struct waited waited;

	if (!reap(tid, WNOHANG, &waited))
		return false;
	wait_put_back(&waited);
	return true;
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
	for (size_t finds = 1; enqueue(-1) && tasks.count > 1; finds++)
		if (finds % FINDS_BEFORE_ROLL_CALL == 0 && is_crowded())
			MAP_FOR_EACH (entry, &tasks)
				enqueue((pid_t)entry->key);
	owes_search = false;
	if (is_crowded())
		search_due_ns = stream_now() + tasks.count * SEARCH_PAUSE_NS_PER_TASK;
}

static void ask_expected(void)
{
	size_t kept = 0;

	VEC_FOR_EACH (each, &expected)
		if (!enqueue(each->tid) && --each->tries > 0)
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

/*
 * Waking a sleeping tracer costs more than all else in a stop, so it stays awake while stops come
 * in quick succession. It yields meanwhile, in case the tracee is waiting for this very processor.
 * On a busy machine a yield gives away a whole time slice, and then it sleeps for a good while.
 */
bool wait_next_eagerly(struct waited *waited)
{
	static int credit = SPIN_CREDIT_MAX;
	static unsigned waits;
	static uint64_t barred_until_ns;

	if (wait_next_likely(waited))
		return true;

	uint64_t start = stream_now(), now = start;
	bool has_come = false;

	if (now < barred_until_ns || (credit == 0 && ++waits % SPIN_RETRY_PERIOD != 0))
		return false;
	while (!has_come && now - start < SPIN_NS) {
		sched_yield();
		has_come = wait_next_likely(waited);
		now = stream_now();
	}
	if (now - start > SLICE_LOST_NS)
		barred_until_ns = now + SLICE_LOST_FACTOR * (now - start);
	credit = has_come ? MIN(credit + 2, SPIN_CREDIT_MAX) : MAX(credit - 1, 0);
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

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	while (!reap(tid, WNOHANG, waited)) {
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

	if (wait_peek(tid, &change))
		return true;
	for (size_t i = queue_start; i < queue.count; i++)
		if (queue.items[i].tid == tid)
			return true;
	return false;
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
