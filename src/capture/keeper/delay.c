#include "capture/keeper/delay.h"

#include "capture/keeper/release.h"
#include "capture/ptrace/overhead.h"
#include "capture/ptrace/tracer.h"
#include "core/base/alloc.h"
#include "core/stream/stream.h"

static VEC(pid_t) held;

bool delay_holds(struct task *task)
{
	if (!task->hold.delay_ns || task->life == TASK_EXITING)
		return false;
	task->hold.until_ns = stream_now() + task->hold.delay_ns;
	overhead_excuse(task, task->hold.delay_ns);
	task->hold.delay_ns = 0;
	VEC_PUSH(&held, task->tid);
	stream_flush();
	return true;
}

uint64_t delay_release_due(void)
{
	uint64_t patience_ns = FOREVER;

	for (size_t i = held.count; i-- > 0;) {
		struct task *task = task_find(held.items[i]);
		uint64_t now = stream_now();

		if (task && task->hold.until_ns > now && !tracer.is_ending) {
			patience_ns = MIN(patience_ns, task->hold.until_ns - now);
			continue;
		}
		held.items[i] = held.items[--held.count];
		if (!task)
			continue;
		task->hold.until_ns = 0;
		release_or_resume(task);
	}
	return patience_ns;
}
