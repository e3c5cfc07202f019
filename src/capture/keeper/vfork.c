#include "capture/keeper/vfork.h"

#include "capture/keeper/allstop.h"
#include "capture/keeper/feed.h"
#include "capture/ptrace/tracer.h"
#include "capture/syscall/delay.h"
#include "core/base/units.h"
#include "core/stream/stream.h"

enum { LENDING_PATIENCE_NS = 2 * NS_PER_S };

static bool is_unfollowed(const struct task *child)
{
	return child->is_vforked && !child->thread.is_shown && !child->is_filtered;
}

void vfork_begun(struct task *parent, const struct task *child)
{
	/* It can't be interrupted from now on, so it must already be out of strata's code. */
	EXTENSIONS_CALL(task_leaves_stub, parent);
	parent->is_in_vfork = true;
	parent->lends_space = is_unfollowed(child);
	task_space(parent)->lenders += parent->lends_space;
}

static bool would_miss_breakpoints(const struct task *task)
{
	const struct space *space = task_space(task);

	return tracer.alters_all && space->is_altered && !space->is_restored &&
	       task->thread.is_shown && !task->lends_space && !task->is_exiting;
}

static bool any_would_miss_breakpoints(const struct space *space)
{
	MAP_FOR_EACH (entry, &tasks)
		if (task_space(entry->value) == space && would_miss_breakpoints(entry->value))
			return true;
	return false;
}

void vfork_lift(struct task *task)
{
	struct space *space = task_space(task);

	if (!space->lenders || space->lifted_ns)
		return;
	space->lifted_ns = stream_now();
	EXTENSIONS_CALL(space_lift, task, true);
}

static void take_back(struct task *parent)
{
	struct space *space = task_space(parent);

	parent->lends_space = false;
	if (--space->lenders > 0 || !space->lifted_ns)
		return;
	space->lifted_ns = 0;
	EXTENSIONS_CALL(space_lift, parent, false);
	MAP_FOR_EACH (entry, &tasks) {
		struct task *other = entry->value;

		if (task_space(other) != space)
			continue;
		if (other->lending_wait == LENDING_WAITS)
			other->held_until_ns = 0;
		other->lending_wait = LENDING_NONE;
	}
	delay_release_due();
}

void vfork_task_stopped(struct task *task)
{
	struct space *space = task_space(task);

	/* A parent that is killed stops for its exit while the child still runs. */
	if (task->stop != STOP_EVENT) {
		if (task->lends_space)
			take_back(task);
		task->is_in_vfork = false;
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

	if (!lifted_ns || !would_miss_breakpoints(task) || task->lending_wait == LENDING_GAVE_UP)
		return false;

	uint64_t waited_ns = stream_now() - lifted_ns;

	if (waited_ns < LENDING_PATIENCE_NS) {
		task->lending_wait = LENDING_WAITS;
		task->delay_ns = LENDING_PATIENCE_NS - waited_ns;
		return delay_holds(task);
	}
	task->lending_wait = LENDING_GAVE_UP;
	feed_lose(task, 0, "breakpoints were out while a vfork child ran in its memory; use -f");
	return false;
}
