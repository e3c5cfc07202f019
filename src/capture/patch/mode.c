#include "capture/patch/mode.h"

#include <sched.h>
#include <time.h>
#include <unistd.h>

#include "capture/patch/agent.h"
#include "capture/patch/details.h"
#include "capture/patch/orphan.h"
#include "capture/patch/plans.h"
#include "capture/patch/rings.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/sandbox.h"
#include "capture/remote/trap_signal.h"
#include "capture/syscall/syscall.h"
#include "core/base/proc.h"

/* The agent leaves in the other registers whatever is there. */
static bool sandbox_allows_agent(const struct task *task, const char *name, uint64_t first,
				 unsigned known)
{
	return !task->process->sandbox ||
	       sandbox_allows(task, &(struct sandbox_query){ syscall_number(ABI_NATIVE, name),
							     { first },
							     .unknown = ~known });
}

/* In a chroot, the agent would see other paths than the tracer does. */
static bool may_ask(const struct task *task)
{
	const char *link_call =
		syscall_number(ABI_NATIVE, "readlink") < 0 ? "readlinkat" : "readlink";
	char root[2];

	if (!sandbox_allows_agent(task, link_call, 0, 0) || !details_are_allowed(task) ||
	    !sandbox_allows_agent(task, "clock_gettime", CLOCK_THREAD_CPUTIME_ID,
				  UNKNOWN_ARGUMENT(0)))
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

/*
 * What the agent notes is read at the thread's next stop, so no other thread may need it sooner.
 * It is not read at an exec, which clears all but the actions that ignore.
 */
static bool may_note_actions(const struct task *task)
{
	return task->process->tasks == 1 && !trap_signals_any_ignored(task->process) &&
	       sandbox_allows_agent(task, "rt_sigaction", 0, 0);
}

uint64_t mode_for(struct task *task)
{
	struct ring *ring = task->ring;
	uint64_t mode =
		(task->thread.is_shown ? MODE_SHOWN : 0) | (has_spare_processor() ? MODE_WAITS : 0);

	if ((task_needs_stops(task) && !task->patch.is_dispatched) || task->seccomp.is_strict ||
	    task->restart.state >= RESTART_AWAITED || sandbox_reads_ip(task->process))
		return mode;
	if (ring->asks == ASKS_UNKNOWN)
		ring->asks = may_ask(task) ? ASKS_ALLOWED : ASKS_FORBIDDEN;
	if (ring->asks == ASKS_ALLOWED)
		mode |= MODE_ASKS | (tracer.options->system_times ? MODE_CPU_TIMES : 0);
	else if (tracer.options->system_times)
		return mode;
	if (orphan_may_knock(task))
		mode |= MODE_KNOCKS;
	if (sandbox_allows_agent(task, "nanosleep", 0, 0))
		mode |= MODE_SLEEPS;
	if (plans_needs()->fd_paths && sandbox_allows_agent(task, "statx", 0, 0))
		mode |= MODE_STATX;
	if (task->patch.is_dispatched && trap_signal_is_handled(task->process, SIGSYS))
		mode |= MODE_SPARES_SIGSYS;
	if (task->vfork.is_child && sandbox_allows_agent(task, "geteuid", 0, 0) &&
	    sandbox_allows_agent(task, "getegid", 0, 0))
		mode |= MODE_IDS;
	if (agent_of(task)->is_loading)
		mode |= MODE_LOADING;
	if (task->vfork.is_child && task->thread.is_shown && task_space(task)->live_tasks > 1)
		mode |= MODE_VFORKED;
	if (may_note_actions(task))
		mode |= MODE_ACTIONS;
	return mode | MODE_SYSCALLS | MODE_MASKS;
}
