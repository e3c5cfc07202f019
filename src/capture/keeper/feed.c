/* With --chaos, this is also the first consumer, so that a call is delayed before it is shown. */
#include "capture/keeper/feed.h"

#include "capture/keeper/chaos.h"
#include "capture/kernel/kernel.h"
#include "capture/kernel/merge.h"
#include "capture/kernel/observed.h"
#include "capture/ptrace/tracer.h"
#include "core/stream/stream.h"

static struct consumer *after_chaos;

static void chaos_take(struct consumer *self, const struct event *event)
{
	bool is_entry_or_return = event->type == EVENT_ENTER ||
				  (event->type == EVENT_EXIT && event->call->end == CALL_RETURNED);

	(void)self;
	/* A thread that has moved on can't be held at the call. */
	if (is_entry_or_return && !event->captured->is_past && !layer_is_kernel(event->call->layer))
		chaos_visit(task_find(event->tid), event->call);
	after_chaos->take(after_chaos, event);
}

static void chaos_flush(struct consumer *self)
{
	(void)self;
	after_chaos->flush(after_chaos);
}

void feed_start(struct consumer *consumer, uint32_t roots)
{
	static struct consumer chaos = { chaos_take, chaos_flush };
	const struct trace_options *options = tracer.options;

	after_chaos = consumer;
	stream_start(&(struct stream_setup){
		.consumer = options->chaos ? &chaos : consumer,
		.shortcut = options->shortcut,
		.shares_output = tracer.shares_output,
		.follows = options->follow || options->is_system_wide,
		.roots = roots,
	});
	kernel_start();
}

void feed_end(void)
{
	observed_dismiss_all();
	stream_end();
}

/* The thread may be in the stream as an observed one, or get there by a record that is due. */
void feed_show(struct task *task, struct event attach)
{
	stream_catch_up(FOREVER);
	observed_dismiss(task->tid);
	stream_show(&task->thread, attach);
	kernel_task_shown(task, attach.attach.cause);
}

void feed_lose(struct task *task, uint64_t count, const char *reason)
{
	if (task->thread.is_shown)
		stream_lose(&task->thread, count, reason);
	else
		merge_lose(count, reason);
}
