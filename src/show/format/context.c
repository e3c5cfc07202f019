/*
 * In each period, events are asked for the time zone until one answers. That depends on the events
 * alone, so a loaded run finds the answer where the live one left it.
 */
#include "show/format/context.h"

#include <string.h>

#include "core/base/alloc.h"
#include "core/desc/syscalls.h"
#include "core/event/attributes.h"

/* Every zone changes its offset on a quarter of an hour. */
#define ZONE_PERIOD_NS (UINT64_C(15) * 60 * NS_PER_S)

/* Kept out of line: it is rare, and every event comes through its caller. */
__attribute__((noinline)) static void zone_ask(struct context *context, const struct event *event)
{
	uint64_t wall_ns = context->start_wall_ns + event->time_ns;
	uint64_t period_ns = wall_ns - wall_ns % ZONE_PERIOD_NS;

	for (enum phase phase = AT_ENTRY; phase <= AT_EXIT; phase++) {
		struct view offset = captured_attribute(event->captured, phase,
							ATTRIBUTE_UTC_OFFSET, period_ns / NS_PER_S);

		if (offset.error != NOT_CAPTURED)
			context->zone_due_ns = period_ns + ZONE_PERIOD_NS - context->start_wall_ns;
		if (offset.size == sizeof context->utc_offset)
			memcpy(&context->utc_offset, offset.bytes, offset.size);
	}
}

/*
 * A thread may be renamed unseen, and mostly is while it is young. So it is also asked at its 1st,
 * 2nd, 4th... call and at its end, which costs next to nothing.
 */
static bool name_is_due(struct context *context, const struct event *event)
{
	uint32_t *calls = &context->names[(uint32_t)event->tid % CONTEXT_THREADS].calls;

	switch (event->type) {
	case EVENT_ATTACH:
	case EVENT_EXEC:
		*calls = 0;
		return true;
	case EVENT_EXITED:
	case EVENT_DETACH:
		return true;
	case EVENT_ENTER:
		++*calls;
		return !(*calls & (*calls - 1));
	case EVENT_EXIT:
		return !event->call->symbol &&
		       event->call->number == context->prctls[event->call->abi];
	default:
		return false;
	}
}

static void name_ask(struct context *context, const struct event *event)
{
	struct thread_name *name = &context->names[(uint32_t)event->tid % CONTEXT_THREADS];
	struct view found = pid_attribute_name(
		captured_attribute(event->captured, event_phase(event), ATTRIBUTE_PID, 0));

	if (!found.size)
		return;
	*name = (struct thread_name){ event->tid, name->calls, "" };
	memcpy(name->text, found.bytes, MIN(found.size, sizeof name->text - 1));
}

const char *context_thread_name(const struct context *context, int32_t tid)
{
	const struct thread_name *name = &context->names[(uint32_t)tid % CONTEXT_THREADS];

	return name->tid == tid && name->text[0] ? name->text : NULL;
}

static void context_take(struct consumer *self, const struct event *event)
{
	struct context *context = (struct context *)self;

	if (event->type == EVENT_START)
		context->start_wall_ns = event->start.wall_ns;
	if (event->time_ns >= context->zone_due_ns)
		zone_ask(context, event);
	if (context->wants_stacks && (event->type == EVENT_ENTER || event->type == EVENT_SIGNAL))
		captured_attribute(event->captured, AT_ENTRY, ATTRIBUTE_STACK, 0);
	/* A loaded run has a name wherever the live one asked. */
	if (context->wants_names && (!event->captured->live_reader || name_is_due(context, event)))
		name_ask(context, event);
	context->next->take(context->next, event);
}

static void context_flush(struct consumer *self)
{
	struct consumer *next = ((struct context *)self)->next;

	next->flush(next);
}

struct context *context_new(bool wants_stacks)
{
	struct context *context = xcalloc(1, sizeof *context);

	context->consumer = (struct consumer){ context_take, context_flush };
	context->wants_stacks = wants_stacks;
	for (enum abi abi = 0; abi < ABI_COUNT; abi++)
		context->prctls[abi] = syscall_number(abi, "prctl");
	return context;
}
