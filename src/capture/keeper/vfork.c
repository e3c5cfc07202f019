#include "capture/keeper/vfork.h"

#include "capture/keeper/allstop.h"
#include "capture/keeper/delay.h"
#include "capture/keeper/feed.h"
#include "capture/probe/bytes.h"
#include "capture/probe/trap.h"
#include "capture/ptrace/tracer.h"
#include "core/base/units.h"
#include "core/stream/stream.h"

enum { LENDING_PATIENCE_NS = 2 * NS_PER_S };

static bool is_unfollowed(const struct task *child)
{
	return child->vfork.is_child && !child->thread.is_shown && !child->seccomp.is_filtered;
}

void vfork_begun(struct task *parent, const struct task *child)
{
	/* It can't be interrupted from now on, so it must already be out of strata's code. */
	trap_leave_stub(parent);
	parent->vfork.is_waiting = true;
	parent->vfork.lends_space = is_unfollowed(child);
	task_space(parent)->lenders += parent->vfork.lends_space;
}

static bool would_miss_breakpoints(const struct task *task)
{
	const struct space *space = task_space(task);

	return tracer.alters_all && space->is_altered && !space->is_restored &&
	       task->thread.is_shown && !task->vfork.lends_space && task->life != TASK_EXITING;
}

static bool any_would_miss_breakpoints(const struct space *space)
{
	SPACE_FOR_EACH_TASK (task, space)
		if (would_miss_breakpoints(task))
			return true;
	return false;
}

void vfork_lift(struct task *task)
{
	struct space *space = task_space(task);

	if (!space->lenders || space->lifted_ns)
		return;
	space->lifted_ns = stream_now();
	bytes_lift_all(task, true);
}

static void take_back(struct task *parent)
{
	struct space *space = task_space(parent);

	parent->vfork.lends_space = false;
	if (--space->lenders > 0 || !space->lifted_ns)
		return;
	space->lifted_ns = 0;
	bytes_lift_all(parent, false);
	SPACE_FOR_EACH_TASK (other, space) {
		if (other->vfork.lending_wait == LENDING_WAITS)
			other->hold.until_ns = 0;
		other->vfork.lending_wait = LENDING_NONE;
	}
	delay_release_due();
}

void vfork_task_stopped(struct task *task)
{
	struct space *space = task_space(task);

	/* A parent that is killed stops for its exit while the child still runs. */
	if (task->stop != STOP_EVENT) {
		if (task->vfork.lends_space)
			take_back(task);
		task->vfork.is_waiting = false;
	}
	if (!is_unfollowed(task) || !space->lenders || space->lifted_ns)
		return;
	if (any_would_miss_breakpoints(space))
		allstop_request(task, JOB_LEND);
	else
		vfork_lift(task);
}

bool vfork_child_is_free(const struct task *task)
{
	return is_unfollowed(task) && task_space(task)->lifted_ns && !task_space(task)->is_stuck;
}

bool vfork_holds(struct task *task)
{
	uint64_t lifted_ns = task_space(task)->lifted_ns;

	if (!lifted_ns || !would_miss_breakpoints(task) ||
	    task->vfork.lending_wait == LENDING_GAVE_UP)
		return false;

	uint64_t waited_ns = stream_now() - lifted_ns;

	if (waited_ns < LENDING_PATIENCE_NS) {
		task->vfork.lending_wait = LENDING_WAITS;
		task->hold.delay_ns = LENDING_PATIENCE_NS - waited_ns;
		return delay_holds(task);
	}
	task->vfork.lending_wait = LENDING_GAVE_UP;
	feed_lose(task, 0, "breakpoints were out while a vfork child ran in its memory; use -f");
	return false;
}
