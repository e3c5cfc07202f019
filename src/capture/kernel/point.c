#include "capture/kernel/point.h"

#include "capture/kernel/kallsyms.h"
#include "capture/kernel/merge.h"
#include "capture/kernel/user_regs.h"
#include "core/stream/stream.h"

static bool takes_stacks, takes_regs;

void points_configure(bool with_stacks, bool with_agent)
{
	takes_stacks = with_stacks;
	takes_regs = with_agent;
}

void point_add(struct point *point, const char *name, const char *description)
{
	struct perf_event_attr *attr = &point->counter.attr;

	point->symbol = merge_symbol_new(LAYER_EVENT, name);
	point->symbol->description = description;
	point->symbol->is_point = true;
	point->counter.name = point->symbol->name;
	attr->sample_period = 1;
	/* Or an event that counts nanoseconds would be sampled once for each. */
	attr->sample_type |= PERF_SAMPLE_PERIOD;
	if (takes_stacks) {
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
		attr->exclude_callchain_user = true;
	}
	if (takes_regs) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER;
		attr->sample_regs_user = user_regs_for_agent;
	}
	perf_add(&point->counter);
}

struct call *point_call(const struct point *point, const struct perf_sample *sample)
{
	static struct buf stack;

	if (takes_regs && user_regs_are_agents(sample->rest))
		return NULL;

	struct call *call = merge_call_new(point->symbol);

	call->ip = sample->ip;
	if (!takes_stacks)
		return call;
	stack.size = 0;
	kallsyms_add_frames(&stack, sample->chain, sample->chain_length);
	captured_add(&call->captured, &(struct chunk){ 0, (const uint8_t *)buf_string(&stack),
						       stack.size, 0, ATTRIBUTE_STACK, AT_ENTRY });
	return call;
}

void point_pass(struct thread *thread, struct call *call, uint64_t time_ns)
{
	stream_enter(thread, call, time_ns);
	stream_exit(thread, call, CALL_PASSED, time_ns);
}
