/*
 * Every event leaves through pass_on. Before it is dated, the sources of the kernel's records catch
 * up to its time. They feed the stream through the same functions, which then do not catch up
 * again.
 */
#include "core/stream/stream.h"

#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "core/event/call.h"

enum { SETTLE_DELAY_NS = 150 * NS_PER_MS, SUSPEND_MIN_NS = NS_PER_MS };

static struct {
	struct stream_setup setup;
	uint64_t origin_ns, last_ns;
	uint64_t boot_origin_ns, suspended_ns;
	size_t shown;
	bool is_dirty;
	uint64_t settle_ns; /* When to flush once more, or 0. */
	struct merge sources;
	uint64_t horizon_ns;
	bool is_catching_up;
} stream;

static uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + now.tv_nsec;
}

uint64_t stream_now(void)
{
	return clock_ns(CLOCK_MONOTONIC) - stream.origin_ns;
}

/* CLOCK_BOOTTIME is read first, so that a delay between the readings is not taken for a suspend. */
uint64_t stream_note_suspend(void)
{
	uint64_t passed_ns = clock_ns(CLOCK_BOOTTIME) - stream.boot_origin_ns;
	uint64_t awake_ns = stream_now();

	if (passed_ns > awake_ns + stream.suspended_ns + SUSPEND_MIN_NS)
		stream.suspended_ns = passed_ns - awake_ns;
	return stream.suspended_ns;
}

uint64_t stream_time_of(uint64_t monotonic_ns)
{
	return monotonic_ns - MIN(monotonic_ns, stream.origin_ns);
}

void stream_add_source(const struct source *source, void *context)
{
	merge_join(&stream.sources, source, context);
}

static bool has_sources(void)
{
	return stream.sources.inputs.count > 0;
}

uint64_t stream_horizon_ns(void)
{
	return stream.horizon_ns;
}

void stream_advance_horizon(void)
{
	if (!has_sources())
		return;
	stream.horizon_ns = stream_now();
	merge_refresh(&stream.sources);
}

bool stream_has_records_due(void)
{
	return merge_next_time(&stream.sources) != NO_RECORD;
}

void stream_catch_up(uint64_t time_ns)
{
	if (!has_sources() || stream.is_catching_up)
		return;
	stream_note_suspend();
	stream.is_catching_up = true;
	merge_run(&stream.sources, MIN(time_ns, stream.horizon_ns));
	stream.is_catching_up = false;
}

bool stream_is_shared(int output_fd)
{
	struct stat output, other;

	if (output_fd < 0 || fstat(output_fd, &output) != 0)
		return false;
	if (S_ISCHR(output.st_mode))
		return isatty(output_fd);
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (fstat(fd, &other) == 0 && other.st_dev == output.st_dev &&
		    other.st_ino == output.st_ino)
			return true;
	return false;
}

/* A record that is published after a later event has been passed on gets that one's time. */
static uint64_t in_order(uint64_t time_ns)
{
	return stream.last_ns = MAX(time_ns + stream.suspended_ns, stream.last_ns);
}

uint64_t stream_mark(void)
{
	stream_note_suspend();
	stream_catch_up(UINT64_MAX);
	return in_order(stream_now());
}

static void pass_on(struct thread *thread, struct event *event)
{
	if (thread) {
		event->pid = thread->pid;
		event->tid = thread->tid;
	}
	event->captured->phase = event_phase(event);
	if (thread && !event->captured->live_reader)
		event->captured->live_reader = &thread->live_reader;
	event->captured->is_past = thread && (stream.is_catching_up || !thread_is_at_event(thread));
	stream.setup.consumer->take(stream.setup.consumer, event);
	event->captured->live_reader = NULL;
	stream.is_dirty = true;
}

static void emit(struct thread *thread, struct event event)
{
	static struct captured captured;

	event.time_ns = stream.is_catching_up ? stream.last_ns : stream_mark();
	event.abi = thread ? thread->abi : ABI_NATIVE;
	event.captured = &captured;
	pass_on(thread, &event);
	captured_clear(&captured);
}

void stream_emit(struct thread *thread, struct event event)
{
	if (thread->is_shown)
		emit(thread, event);
}

void stream_lose(struct thread *thread, uint64_t count, const char *reason)
{
	stream_emit(thread, (struct event){ .type = EVENT_LOST, .lost = { count, reason } });
}

static void emit_call(struct thread *thread, struct call *call, enum event_type type,
		      uint64_t time_ns)
{
	struct event event = {
		.type = type,
		.abi = call->abi,
		.time_ns = time_ns,
		.captured = &call->captured,
		.call = call,
	};

	thread->current = type == EVENT_ENTER || type == EVENT_RESUME ? call : call->parent;
	pass_on(thread, &event);
}

/*
 * When a call left its thread, by the thread's clock. `base_ns` converts that clock to the stream's
 * as of the call's entry. The result is never later than the event, which is dated `event_ns`.
 */
static uint64_t call_clock_ns(struct thread *thread, uint64_t base_ns, uint64_t time_ns,
			      uint64_t event_ns)
{
	return MIN(base_ns + thread_clock_read_ns(&thread->clock, time_ns), event_ns);
}

/* No stop falls inside a call of the kernel's layers, so it is timed by the stream's clock. */
static void call_close(struct thread *thread, struct call *call, enum call_end end,
		       uint64_t time_ns)
{
	uint64_t event_ns = in_order(time_ns);

	call->end = end;
	call->exit_ns = layer_is_kernel(call->layer)
				? event_ns
				: MAX(call_clock_ns(thread, call->clock_base_ns, time_ns, event_ns),
				      call->entry_ns);
	emit_call(thread, call, EVENT_EXIT, event_ns);
	call_release(call);
}

/* Brings the stream up to a time at which the thread was outside the kernel's own calls. */
static void leave_kernel(struct thread *thread, enum call_end end, uint64_t time_ns)
{
	if (!has_sources())
		return;
	stream_catch_up(time_ns);
	while (thread->current && layer_is_kernel(thread->current->layer))
		call_close(thread, thread->current, end == CALL_RETURNED ? CALL_UNWATCHED : end,
			   time_ns);
}

void stream_enter(struct thread *thread, struct call *call, uint64_t time_ns)
{
	bool is_in_kernel = layer_is_kernel(call->layer);

	if (!is_in_kernel)
		leave_kernel(thread, CALL_UNWATCHED, time_ns);
	call_nest(call, is_in_kernel ? thread->current : thread->innermost);
	call->entry_ns = in_order(time_ns);
	if (!is_in_kernel)
		call->clock_base_ns =
			call->entry_ns - thread_clock_read_ns(&thread->clock, time_ns);
	emit_call(thread, call, EVENT_ENTER, call->entry_ns);
}

void stream_move(struct thread *thread, struct call *call, enum event_type type, uint64_t time_ns)
{
	leave_kernel(thread, CALL_UNWATCHED, time_ns);

	uint64_t event_ns = in_order(time_ns);

	if (type == EVENT_RESUME)
		call_nest(call, thread->innermost);
	/* A suspended call keeps to its thread's clock, unless it comes back on another thread. */
	if (type == EVENT_RESUME && call->clock_tid != thread->tid)
		call->clock_base_ns = event_ns - call->overhead_ns -
				      thread_clock_read_ns(&thread->clock, time_ns);
	call->clock_tid = thread->tid;
	call->overhead_ns =
		event_ns - call_clock_ns(thread, call->clock_base_ns, time_ns, event_ns);
	emit_call(thread, call, type, event_ns);
}

void stream_exit(struct thread *thread, struct call *call, enum call_end end, uint64_t time_ns)
{
	if (!layer_is_kernel(call->layer))
		leave_kernel(thread, end, time_ns);
	call_close(thread, call, end, time_ns);
}

/* The kernel's records nest in the open calls, so with those, every call has to be known. */
bool stream_has_shortcut(void)
{
	return stream.setup.shortcut && !has_sources();
}

void stream_bare(struct thread *thread, struct bare_event *events, size_t count)
{
	const struct shortcut *shortcut = stream.setup.shortcut;
	struct thread_clock clock = thread->clock;

	for (struct bare_event *event = events; event < events + count; event++) {
		thread_clock_charge(&clock, event->overhead_ns);

		uint64_t clock_ns = thread_clock_read_ns(&clock, event->time_ns);

		event->time_ns = in_order(event->time_ns);
		event->overhead_ns = event->time_ns - clock_ns;
		if (event->entry)
			event->overhead_ns -= MIN(event->entry->overhead_ns, event->overhead_ns);
	}
	thread->clock = clock;
	shortcut->take(shortcut->consumer,
		       &(struct bare_run){ thread->pid, thread->tid, events, count });
	stream.is_dirty = true;
}

void stream_show(struct thread *thread, struct event attach)
{
	stream_catch_up(UINT64_MAX);
	thread->is_shown = true;
	stream.shown += !thread->is_observed;
	attach.type = EVENT_ATTACH;
	emit(thread, attach);
}

void stream_hide(struct thread *thread, struct event last)
{
	leave_kernel(thread, last.type == EVENT_DETACH ? CALL_DETACHED : CALL_UNFINISHED,
		     stream_now());
	stream_emit(thread, last);
	stream_forget(thread);
}

void stream_forget(struct thread *thread)
{
	leave_kernel(thread, CALL_UNFINISHED, stream_now());
	stream.shown -= thread->is_shown && !thread->is_observed;
	thread->is_shown = false;
}

size_t stream_shown_count(void)
{
	return stream.shown;
}

void stream_start(const struct stream_setup *setup)
{
	struct event start = { .type = EVENT_START };

	stream.setup = *setup;
	stream.origin_ns = clock_ns(CLOCK_MONOTONIC);
	stream.boot_origin_ns = clock_ns(CLOCK_BOOTTIME);
	start.start.wall_ns = clock_ns(CLOCK_REALTIME);
	start.start.follows = setup->follows;
	start.start.roots = setup->roots;
	emit(NULL, start);
}

void stream_end(void)
{
	emit(NULL, (struct event){ .type = EVENT_END });
	/* The sources may be closed now, though threads are still being let go. */
	stream.sources.inputs.count = 0;
	stream.horizon_ns = 0;
	stream.is_dirty = false;
}

bool stream_is_dirty(void)
{
	return stream.is_dirty;
}

void stream_flush(void)
{
	if (!stream.is_dirty)
		return;
	stream.setup.consumer->flush(stream.setup.consumer);
	stream.is_dirty = false;
	stream.settle_ns = stream_now() + SETTLE_DELAY_NS;
}

uint64_t stream_settle(void)
{
	uint64_t now_ns = stream_now();

	if (stream.settle_ns > now_ns)
		return stream.settle_ns - now_ns;
	if (stream.settle_ns)
		stream.setup.consumer->flush(stream.setup.consumer);
	stream.settle_ns = 0;
	return UINT64_MAX;
}

void stream_before_resume(void)
{
	if (stream.setup.shares_output)
		stream_flush();
}
