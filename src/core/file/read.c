#include "core/file/read.h"

#include <stdlib.h>

#include "core/base/alloc.h"
#include "core/event/call.h"

/* More stack frames than a usual stack can hold, and under a gigabyte of calls. */
enum { OPEN_CALLS_MAX = 1 << 20 };
enum { OPEN_SIZE_MAX = 1 << 30, THREADS_MAX = 1 << 18 };

struct run_reader_thread {
	int32_t pid, tid;
	struct call *innermost;
	/*
	 * Resumed calls whose entries were lost. Each is named by the call that it lies directly
	 * inside, or NULL, so that its exit is not taken for that one's.
	 */
	VEC(struct call *) unknown;
};

static void emit(struct run_reader *run_reader, const struct event *event)
{
	run_reader->consumer->take(run_reader->consumer, event);
}

static struct run_reader_thread *thread_add(struct run_reader *run_reader,
					    const struct event *event)
{
	struct run_reader_thread fresh = { .pid = event->pid, .tid = event->tid };

	run_reader->recent = xmemdup(&fresh, sizeof fresh);
	map_put(&run_reader->threads, event->tid, run_reader->recent);
	if (run_reader->threads.count > THREADS_MAX)
		run_reader->excess = "262144 threads at once";
	return run_reader->recent;
}

static struct run_reader_thread *thread_of(struct run_reader *run_reader, const struct event *event)
{
	if (run_reader->recent && run_reader->recent->tid == event->tid)
		return run_reader->recent;
	run_reader->recent = map_get(&run_reader->threads, event->tid);
	if (run_reader->recent)
		return run_reader->recent;
	emit(run_reader,
	     &(struct event){ EVENT_ATTACH, event->pid, event->tid, event->abi, event->time_ns,
			      &run_reader->no_captured, .attach.cause = ATTACH_SEIZED });
	return thread_add(run_reader, event);
}

static void emit_for(struct run_reader *run_reader, struct event *event, struct call *call)
{
	event->call = call;
	event->captured = &call->captured;
	emit(run_reader, event);
}

static void call_push(struct run_reader *run_reader, struct event *event, struct call *call)
{
	struct run_reader_thread *thread = thread_of(run_reader, event);

	call_nest(call, thread->innermost);
	thread->innermost = call;
	emit_for(run_reader, event, call);
}

/* Sends the event for the innermost call, and takes that off its thread. */
static struct call *call_pop(struct run_reader *run_reader, struct event *event)
{
	struct call *call = run_reader_innermost(run_reader, event);
	struct run_reader_thread *thread = run_reader->recent;

	if (!call) {
		thread->unknown.count -= thread->unknown.count > 0;
		return NULL;
	}
	thread->innermost = call->parent;
	emit_for(run_reader, event, call);
	return call;
}

void run_reader_hold(struct run_reader *run_reader, size_t size)
{
	run_reader->open_size += size;
	if (run_reader->open_size > OPEN_SIZE_MAX)
		run_reader->excess = "1 GiB of data in calls that are open at once";
}

void run_reader_enter(struct run_reader *run_reader, struct event *event)
{
	run_reader_hold(run_reader, captured_size(&event->call->captured));
	if (++run_reader->open_calls > OPEN_CALLS_MAX)
		run_reader->excess = "1048576 calls open at once";
	call_push(run_reader, event, event->call);
}

struct call *run_reader_innermost(struct run_reader *run_reader, const struct event *event)
{
	struct run_reader_thread *thread = thread_of(run_reader, event);
	size_t unknown = thread->unknown.count;

	if (unknown && thread->unknown.items[unknown - 1] == thread->innermost)
		return NULL;
	return thread->innermost;
}

void run_reader_exit(struct run_reader *run_reader, struct event *event)
{
	struct call *call = call_pop(run_reader, event);

	if (call) {
		run_reader->open_calls--;
		run_reader->open_size -= captured_size(&call->captured);
		call_release(call);
	}
}

static void thread_abandon(struct run_reader *run_reader, struct run_reader_thread *thread,
			   uint64_t time_ns, enum call_end end)
{
	thread->unknown.count = 0;
	for (struct call *call; (call = thread->innermost);) {
		call->end = end;
		call->exit_ns = time_ns;
		run_reader_exit(run_reader, &(struct event){ EVENT_EXIT, thread->pid, thread->tid,
							     call->abi, .time_ns = time_ns });
	}
}

void run_reader_suspend(struct run_reader *run_reader, struct event *event, uint64_t ticket,
			uint64_t overhead_ns)
{
	struct call *innermost = run_reader_innermost(run_reader, event);

	if (innermost && (!innermost->symbol || map_get(&run_reader->suspended, ticket)))
		return;
	if (innermost)
		innermost->overhead_ns = overhead_ns;

	struct call *call = call_pop(run_reader, event);

	if (call)
		map_put(&run_reader->suspended, ticket, call);
}

void run_reader_resume(struct run_reader *run_reader, struct event *event, uint64_t ticket,
		       uint64_t overhead_ns)
{
	struct run_reader_thread *thread = thread_of(run_reader, event);
	struct call *call = map_remove(&run_reader->suspended, ticket);

	if (call) {
		call->overhead_ns = overhead_ns;
		call_push(run_reader, event, call);
	} else if (thread->unknown.count < OPEN_CALLS_MAX) {
		VEC_PUSH(&thread->unknown, thread->innermost);
	}
}

static void thread_remove(struct run_reader *run_reader, struct run_reader_thread *thread)
{
	map_remove(&run_reader->threads, thread->tid);
	run_reader->recent = NULL;
	free(thread->unknown.items);
	free(thread);
}

static void supersede(struct run_reader *run_reader, const struct event *event)
{
	struct event of_former = *event;

	if (event->former_tid == event->tid)
		return;
	of_former.tid = event->former_tid;

	struct run_reader_thread *former = thread_of(run_reader, &of_former);
	struct run_reader_thread *thread = thread_of(run_reader, event);

	thread_abandon(run_reader, thread, event->time_ns, CALL_UNFINISHED);
	thread->innermost = former->innermost;
	thread_remove(run_reader, former);
	emit(run_reader, event);
}

static void still_open(struct run_reader *run_reader, struct event event)
{
	event.call = thread_of(run_reader, &event)->innermost;
	if (event.call)
		emit(run_reader, &event);
}

void run_reader_other(struct run_reader *run_reader, const struct event *event)
{
	struct run_reader_thread *thread;

	switch (event->type) {
	case EVENT_LOST:
		emit(run_reader, event);
		break;
	case EVENT_ATTACH:
		if (map_get(&run_reader->threads, event->tid))
			break;
		thread_add(run_reader, event);
		emit(run_reader, event);
		break;
	case EVENT_STILL_OPEN:
		still_open(run_reader, *event);
		break;
	case EVENT_SUPERSEDED:
		supersede(run_reader, event);
		break;
	case EVENT_DETACH:
	case EVENT_EXITED:
		thread = thread_of(run_reader, event);
		thread_abandon(run_reader, thread, event->time_ns,
			       event->type == EVENT_DETACH ? CALL_DETACHED : CALL_UNFINISHED);
		thread_remove(run_reader, thread);
		emit(run_reader, event);
		break;
	default:
		thread_of(run_reader, event);
		emit(run_reader, event);
	}
}

/* A suspended call can end only on a thread, so it is resumed on any. */
static void suspended_abandon(struct run_reader *run_reader, uint64_t time_ns)
{
	struct map_entry *first = map_next(&run_reader->threads, NULL);
	const struct run_reader_thread *host =
		first ? first->value : &(struct run_reader_thread){ 0 };

	MAP_FOR_EACH (entry, &run_reader->suspended) {
		struct call *call = entry->value;

		call_push(run_reader,
			  &(struct event){ EVENT_RESUME, host->pid, host->tid, call->abi,
					   .time_ns = time_ns },
			  call);
		thread_abandon(run_reader, run_reader->recent, time_ns, CALL_DETACHED);
	}
	map_free(&run_reader->suspended);
}

void run_reader_abandon(struct run_reader *run_reader, uint64_t time_ns)
{
	MAP_FOR_EACH (entry, &run_reader->threads)
		thread_abandon(run_reader, entry->value, time_ns, CALL_DETACHED);
	suspended_abandon(run_reader, time_ns);
}

void run_reader_free(struct run_reader *run_reader)
{
	void **threads = map_values(&run_reader->threads);

	for (void **thread = threads; *thread; thread++)
		thread_remove(run_reader, *thread);
	free(threads);
	map_free(&run_reader->threads);
}
