#include "record/replay.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "event/call.h"

/* More frames than a usual stack can hold, and under a gigabyte of calls. */
enum { OPEN_CALLS_MAX = 1 << 20 };
enum { OPEN_SIZE_MAX = 1 << 30, THREADS_MAX = 1 << 18 };

struct replay_thread {
	int32_t pid, tid;
	struct call *innermost;
	/*
	 * Resumed calls whose entries were lost. Each is named by the call that it lies directly
	 * inside, or NULL, so that its exit is not taken for that one's.
	 */
	VEC(struct call *) unknown;
};

static void emit(struct replay *replay, const struct event *event)
{
	replay->consumer->take(replay->consumer, event);
}

static struct replay_thread *thread_add(struct replay *replay, const struct event *event)
{
	struct replay_thread fresh = { .pid = event->pid, .tid = event->tid };

	replay->recent = xmemdup(&fresh, sizeof fresh);
	map_put(&replay->threads, event->tid, replay->recent);
	if (replay->threads.count > THREADS_MAX)
		replay->excess = "262144 threads at once";
	return replay->recent;
}

static struct replay_thread *thread_of(struct replay *replay, const struct event *event)
{
	if (replay->recent && replay->recent->tid == event->tid)
		return replay->recent;
	replay->recent = map_get(&replay->threads, event->tid);
	if (replay->recent)
		return replay->recent;
	emit(replay,
	     &(struct event){ EVENT_ATTACH, event->pid, event->tid, event->abi, event->time_ns,
			      &replay->no_evidence, .attach.cause = ATTACH_SEIZED });
	return thread_add(replay, event);
}

static void emit_for(struct replay *replay, struct event *event, struct call *call)
{
	event->call = call;
	event->evidence = &call->evidence;
	emit(replay, event);
}

static void call_push(struct replay *replay, struct event *event, struct call *call)
{
	struct replay_thread *thread = thread_of(replay, event);

	call_nest(call, thread->innermost);
	thread->innermost = call;
	emit_for(replay, event, call);
}

/* Sends the event for the innermost call, and takes that off its thread. */
static struct call *call_pop(struct replay *replay, struct event *event)
{
	struct call *call = replay_innermost(replay, event);
	struct replay_thread *thread = replay->recent;

	if (!call) {
		thread->unknown.count -= thread->unknown.count > 0;
		return NULL;
	}
	thread->innermost = call->parent;
	emit_for(replay, event, call);
	return call;
}

void replay_hold(struct replay *replay, size_t size)
{
	replay->open_size += size;
	if (replay->open_size > OPEN_SIZE_MAX)
		replay->excess = "1 GiB of data in calls that are open at once";
}

void replay_enter(struct replay *replay, struct event *event)
{
	replay_hold(replay, evidence_size(&event->call->evidence));
	if (++replay->open_calls > OPEN_CALLS_MAX)
		replay->excess = "1048576 calls open at once";
	call_push(replay, event, event->call);
}

struct call *replay_innermost(struct replay *replay, const struct event *event)
{
	struct replay_thread *thread = thread_of(replay, event);
	size_t unknown = thread->unknown.count;

	if (unknown && thread->unknown.items[unknown - 1] == thread->innermost)
		return NULL;
	return thread->innermost;
}

void replay_exit(struct replay *replay, struct event *event)
{
	struct call *call = call_pop(replay, event);

	if (call) {
		replay->open_calls--;
		replay->open_size -= evidence_size(&call->evidence);
		call_release(call);
	}
}

static void thread_abandon(struct replay *replay, struct replay_thread *thread, uint64_t time_ns,
			   enum call_end end)
{
	thread->unknown.count = 0;
	for (struct call *call; (call = thread->innermost);) {
		call->end = end;
		call->exit_ns = time_ns;
		replay_exit(replay, &(struct event){ EVENT_EXIT, thread->pid, thread->tid,
						     call->abi, .time_ns = time_ns });
	}
}

void replay_suspend(struct replay *replay, struct event *event, uint64_t ticket,
		    uint64_t overhead_ns)
{
	struct call *innermost = replay_innermost(replay, event);

	if (innermost && (!innermost->symbol || map_get(&replay->suspended, ticket)))
		return;
	if (innermost)
		innermost->overhead_ns = overhead_ns;

	struct call *call = call_pop(replay, event);

	if (call)
		map_put(&replay->suspended, ticket, call);
}

void replay_resume(struct replay *replay, struct event *event, uint64_t ticket,
		   uint64_t overhead_ns)
{
	struct replay_thread *thread = thread_of(replay, event);
	struct call *call = map_remove(&replay->suspended, ticket);

	if (call) {
		call->overhead_ns = overhead_ns;
		call_push(replay, event, call);
	} else if (thread->unknown.count < OPEN_CALLS_MAX) {
		VEC_PUSH(&thread->unknown, thread->innermost);
	}
}

static void thread_remove(struct replay *replay, struct replay_thread *thread)
{
	map_remove(&replay->threads, thread->tid);
	replay->recent = NULL;
	free(thread->unknown.items);
	free(thread);
}

static void supersede(struct replay *replay, const struct event *event)
{
	struct event of_former = *event;

	if (event->former_tid == event->tid)
		return;
	of_former.tid = event->former_tid;

	struct replay_thread *former = thread_of(replay, &of_former);
	struct replay_thread *thread = thread_of(replay, event);

	thread_abandon(replay, thread, event->time_ns, CALL_UNFINISHED);
	thread->innermost = former->innermost;
	thread_remove(replay, former);
	emit(replay, event);
}

static void still_open(struct replay *replay, struct event event)
{
	event.call = thread_of(replay, &event)->innermost;
	if (event.call)
		emit(replay, &event);
}

void replay_other(struct replay *replay, const struct event *event)
{
	struct replay_thread *thread;

	switch (event->type) {
	case EVENT_LOST:
		emit(replay, event);
		break;
	case EVENT_ATTACH:
		if (map_get(&replay->threads, event->tid))
			break;
		thread_add(replay, event);
		emit(replay, event);
		break;
	case EVENT_STILL_OPEN:
		still_open(replay, *event);
		break;
	case EVENT_SUPERSEDED:
		supersede(replay, event);
		break;
	case EVENT_DETACH:
	case EVENT_EXITED:
		thread = thread_of(replay, event);
		thread_abandon(replay, thread, event->time_ns,
			       event->type == EVENT_DETACH ? CALL_DETACHED : CALL_UNFINISHED);
		thread_remove(replay, thread);
		emit(replay, event);
		break;
	default:
		thread_of(replay, event);
		emit(replay, event);
	}
}

/* A suspended call can end only on a thread, so it is resumed on any. */
static void suspended_abandon(struct replay *replay, uint64_t time_ns)
{
	struct map_entry *first = map_next(&replay->threads, NULL);
	const struct replay_thread *host = first ? first->value : &(struct replay_thread){ 0 };

	MAP_FOR_EACH (entry, &replay->suspended) {
		struct call *call = entry->value;

		call_push(replay,
			  &(struct event){ EVENT_RESUME, host->pid, host->tid, call->abi,
					   .time_ns = time_ns },
			  call);
		thread_abandon(replay, replay->recent, time_ns, CALL_DETACHED);
	}
	map_free(&replay->suspended);
}

void replay_abandon(struct replay *replay, uint64_t time_ns)
{
	MAP_FOR_EACH (entry, &replay->threads)
		thread_abandon(replay, entry->value, time_ns, CALL_DETACHED);
	suspended_abandon(replay, time_ns);
}

void replay_free(struct replay *replay)
{
	void **threads = map_values(&replay->threads);

	for (void **thread = threads; *thread; thread++)
		thread_remove(replay, *thread);
	free(threads);
	map_free(&replay->threads);
}
