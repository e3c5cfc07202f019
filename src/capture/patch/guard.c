#include "capture/patch/guard.h"

#include <unistd.h>

#include "capture/patch/agent.h"
#include "capture/probe/code.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/journal.h"

static uint64_t gap_between(struct range one, struct range other)
{
	uint64_t later_start = MAX(one.start, other.start), earlier_end = MIN(one.end, other.end);

	return later_start - MIN(later_start, earlier_end);
}

/* It joins the nearest range if that is within `slack`. */
static void guard_add(struct guard *guard, struct range range, uint64_t slack)
{
	struct range *nearest = guard->ranges;

	for (uint32_t i = 1; i < guard->count; i++)
		if (gap_between(guard->ranges[i], range) < gap_between(*nearest, range))
			nearest = &guard->ranges[i];
	if (!guard->count || (gap_between(*nearest, range) > slack && guard->count < GUARDED_MAX))
		guard->ranges[guard->count++] = range;
	else
		*nearest = (struct range){ MIN(nearest->start, range.start),
					   MAX(nearest->end, range.end) };
}

static void guard_fill(struct guard *guard, const struct space *space)
{
	const struct journal *journal = space->journal;

	guard->is_limited = journal_is_limited(journal);
	guard->heap_limit = UINT64_MAX;
	VEC_FOR_EACH (mapping, &journal->mappings) {
		guard_add(guard, mapping->range, RING_STRIDE);
		if (mapping->range.start >= journal->heap.start)
			guard->heap_limit =
				MIN(guard->heap_limit, mapping->range.start - 2 * getpagesize());
	}
	VEC_FOR_EACH (module, &space->code->modules)
		guard_add(guard, (struct range){ module->start, module->end }, 0);
}

bool guard_update(struct task *task)
{
	struct agent *agent = agent_of(task);
	struct guard before = agent->guard;
	const uint8_t *old = (const uint8_t *)&before, *new = (const uint8_t *)&agent->guard;

	if (agent->guarded_at > task_space(task)->journal->changed_at)
		return true;
	agent->guarded_at = ++tracer.clock;
	guard_fill(&agent->guard, task_space(task));
	/* The count comes before the ranges, so it is written after them. */
	for (size_t at = sizeof before; at > 0;) {
		at -= sizeof(uint64_t);
		if (memcmp(old + at, new + at, sizeof(uint64_t)) != 0 &&
		    !agent_write_tables(task, offsetof(struct agent_tables, guard) + at, new + at,
					sizeof(uint64_t)))
			return false;
	}
	return true;
}
