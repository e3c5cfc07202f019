#include "capture/keeper/stream.h"

#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "capture/keeper/chaos.h"
#include "capture/keeper/overhead.h"
#include "capture/kernel/kernel.h"
#include "capture/kernel/observed.h"
#include "capture/ptrace/tracer.h"
#include "core/event/call.h"

enum { SETTLE_DELAY_NS = 150 * NS_PER_MS, SUSPEND_MIN_NS = NS_PER_MS };

static struct {
	struct consumer *consumer;
	uint64_t origin_ns, last_ns;
	uint64_t boot_origin_ns, suspended_ns;
	size_t shown;
	bool is_dirty;
	uint64_t settle_ns; /* When to flush once more, or 0. */
	void (*catch_up)(uint64_t time_ns);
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

/* CLOCK_BOOTTIME is read first, so a delay between the two readings is never taken for a suspend.
 */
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

void stream_merge(void (*catch_up)(uint64_t time_ns))
{
	stream.catch_up = catch_up;
}

void stream_catch_up(uint64_t time_ns)
{
	if (!stream.catch_up || stream.is_catching_up)
		return;
	stream_note_suspend();
	stream.is_catching_up = true;
	stream.catch_up(time_ns);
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

/* A time taken in the tracee may be published late. It was still true when the last event came. */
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

static void pass_on(struct task *task, struct event *event)
{
	if (task) {
		event->pid = task->process->pid;
		event->tid = task->tid;
	}
	event->captured->phase = event_phase(event);
	event->captured->live_reader = task ? &task->thread.live_reader : NULL;
	event->captured->is_past = task && (!task_is_stopped(task) || stream.is_catching_up);
	stream.consumer->take(stream.consumer, event);
	event->captured->live_reader = NULL;
	stream.is_dirty = true;
}

static void emit(struct task *task, struct event event)
{
	static struct captured captured;

	event.time_ns = stream.is_catching_up ? stream.last_ns : stream_mark();
	event.abi = task ? task->process->abi : ABI_NATIVE;
	event.captured = &captured;
	pass_on(task, &event);
	captured_clear(&captured);
}

void stream_emit(struct task *task, struct event event)
{
	if (task->thread.is_shown)
		emit(task, event);
}

void stream_lose(struct task *task, uint64_t count, const char *reason)
{
	MAP_FOR_EACH (entry, &tasks) {
		if (task && task->thread.is_shown)
			break;
		task = entry->value;
	}
	if (!(task && task->thread.is_shown) && tracer.options->is_system_wide)
		task = observed_meet(0);
	if (task)
		stream_emit(task, (struct event){ .type = EVENT_LOST, .lost = { count, reason } });
}

static void emit_call(struct task *task, struct call *call, enum event_type type, uint64_t time_ns)
{
	struct event event = {
		.type = type,
		.abi = call->abi,
		.time_ns = time_ns,
		.captured = &call->captured,
		.call = call,
	};

	task->thread.current = type == EVENT_ENTER || type == EVENT_RESUME ? call : call->parent;
	pass_on(task, &event);
}

/* A call's own clock as it leaves its thread, in an event that is dated `event_ns`. */
static uint64_t call_clock_ns(struct task *task, uint64_t base_ns, uint64_t time_ns,
			      uint64_t event_ns)
{
	return MIN(base_ns + overhead_clock_ns(task, time_ns), event_ns);
}

/* The kernel's records come late, and no stop falls inside their calls. */
static void call_close(struct task *task, struct call *call, enum call_end end, uint64_t time_ns)
{
	uint64_t event_ns = in_order(time_ns);

	call->end = end;
	call->exit_ns = layer_is_kernel(call->layer)
				? event_ns
				: MAX(call_clock_ns(task, call->clock_base_ns, time_ns, event_ns),
				      call->entry_ns);
	if (end == CALL_RETURNED && !layer_is_kernel(call->layer))
		chaos_visit(task, call);
	emit_call(task, call, EVENT_EXIT, event_ns);
	call_release(call);
}

/* Brings the stream up to a time at which the task was outside the kernel's own calls. */
static void leave_kernel(struct task *task, enum call_end end, uint64_t time_ns)
{
	if (!stream.catch_up)
		return;
	stream_catch_up(time_ns);
	while (task->thread.current && layer_is_kernel(task->thread.current->layer))
		call_close(task, task->thread.current, end == CALL_RETURNED ? CALL_UNWATCHED : end,
			   time_ns);
}

void stream_enter(struct task *task, struct call *call, uint64_t time_ns)
{
	bool is_kernels = layer_is_kernel(call->layer);

	if (!is_kernels)
		leave_kernel(task, CALL_UNWATCHED, time_ns);
	call_nest(call, is_kernels ? task->thread.current : task->thread.innermost);
	call->entry_ns = in_order(time_ns);
	if (!is_kernels) {
		call->clock_base_ns = call->entry_ns - overhead_clock_ns(task, time_ns);
		chaos_visit(task, call);
	}
	emit_call(task, call, EVENT_ENTER, call->entry_ns);
}

void stream_move(struct task *task, struct call *call, enum event_type type, uint64_t time_ns)
{
	leave_kernel(task, CALL_UNWATCHED, time_ns);

	uint64_t event_ns = in_order(time_ns);

	if (type == EVENT_RESUME)
		call_nest(call, task->thread.innermost);
	/* A suspended call keeps to its thread's clock, unless it comes back on another thread. */
	if (type == EVENT_RESUME && call->clock_tid != task->tid)
		call->clock_base_ns =
			event_ns - call->overhead_ns - overhead_clock_ns(task, time_ns);
	call->clock_tid = task->tid;
	call->overhead_ns = event_ns - call_clock_ns(task, call->clock_base_ns, time_ns, event_ns);
	emit_call(task, call, type, event_ns);
}

void stream_exit(struct task *task, struct call *call, enum call_end end, uint64_t time_ns)
{
	if (!layer_is_kernel(call->layer))
		leave_kernel(task, end, time_ns);
	call_close(task, call, end, time_ns);
}

/* The kernel's records nest in the open calls, so with those, every call has to be known. */
bool stream_has_shortcut(void)
{
	return tracer.options->shortcut && !stream.catch_up;
}

void stream_bare(struct task *task, struct bare_event *event, uint64_t *clock_base_ns)
{
	const struct shortcut *shortcut = tracer.options->shortcut;
	uint64_t time_ns = event->time_ns;

	event->pid = task->process->pid;
	event->tid = task->tid;
	event->time_ns = in_order(time_ns);
	if (event->type == EVENT_ENTER)
		*clock_base_ns = event->time_ns - overhead_clock_ns(task, time_ns);
	else
		event->overhead_ns = event->time_ns -
				     call_clock_ns(task, *clock_base_ns, time_ns, event->time_ns);
	shortcut->take(shortcut->consumer, event);
	stream.is_dirty = true;
}

void stream_show(struct task *task, struct event attach)
{
	stream_catch_up(UINT64_MAX);
	if (!task->is_observed)
		observed_dismiss(task->tid);
	task->thread.is_shown = true;
	stream.shown += !task->is_observed;
	attach.type = EVENT_ATTACH;
	emit(task, attach);
	kernel_task_shown(task, attach.attach.cause);
}

void stream_hide(struct task *task, struct event last)
{
	leave_kernel(task, last.type == EVENT_DETACH ? CALL_DETACHED : CALL_UNFINISHED,
		     stream_now());
	stream_emit(task, last);
	stream_forget(task);
}

void stream_forget(struct task *task)
{
	leave_kernel(task, CALL_UNFINISHED, stream_now());
	stream.shown -= task->thread.is_shown && !task->is_observed;
	task->thread.is_shown = false;
}

size_t stream_shown_count(void)
{
	return stream.shown;
}

void stream_start(struct consumer *consumer, uint32_t roots)
{
	struct event start = { .type = EVENT_START };

	stream.consumer = consumer;
	stream.origin_ns = clock_ns(CLOCK_MONOTONIC);
	stream.boot_origin_ns = clock_ns(CLOCK_BOOTTIME);
	start.start.wall_ns = clock_ns(CLOCK_REALTIME);
	start.start.follows = tracer.options->follow || tracer.options->is_system_wide;
	start.start.roots = roots;
	emit(NULL, start);
	kernel_start();
}

void stream_end(void)
{
	observed_all_dismiss();
	emit(NULL, (struct event){ .type = EVENT_END });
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
	stream.consumer->flush(stream.consumer);
	stream.is_dirty = false;
	stream.settle_ns = stream_now() + SETTLE_DELAY_NS;
}

uint64_t stream_settle(void)
{
	uint64_t now_ns = stream_now();

	if (stream.settle_ns > now_ns)
		return stream.settle_ns - now_ns;
	if (stream.settle_ns)
		stream.consumer->flush(stream.consumer);
	stream.settle_ns = 0;
	return UINT64_MAX;
}

void stream_before_resume(void)
{
	if (tracer.shares_output)
		stream_flush();
}
