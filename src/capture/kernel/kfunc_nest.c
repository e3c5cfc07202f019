#include "capture/kernel/kfunc_nest.h"

#include "capture/kernel/merge.h"
#include "core/stream/stream.h"

/* More than a kernel stack has room for: only returns that went unseen can lead there. */
enum { FRAMES_MAX = 512 };

struct frame {
	struct kfunc *function;
	struct call *call; /* NULL unless it is shown. */
	int depth;
	bool is_aside; /* It serves an interrupt or the tracing. */
	bool is_ours;  /* The tracing. */
	bool is_in_interrupt;
	bool is_inside; /* What it calls is shown. */
	bool awaits_return;
};

struct nest {
	VEC(struct frame) frames;
	struct thread *thread; /* Good only while it has open calls. */
	pid_t tid;
	size_t open_calls;
};

static struct map nests;

/*
 * The stream ends a thread's kernel calls by itself, all at once, at its next call of another
 * layer.
 */
static void nest_update(struct nest *nest, struct thread *thread)
{
	bool is_in_call = thread && thread->current && thread->current->layer == LAYER_KFUNC;

	if (nest->thread != thread || (nest->open_calls && !is_in_call))
		nest->frames.count = nest->open_calls = 0;
	nest->thread = thread;
}

static struct nest *nest_of(struct thread *thread)
{
	struct nest *nest = map_get(&nests, thread->tid);

	if (!nest) {
		nest = xcalloc(1, sizeof *nest);
		nest->tid = thread->tid;
		map_put(&nests, thread->tid, nest);
	}
	nest_update(nest, thread);
	return nest;
}

static struct frame *top_of(const struct nest *nest)
{
	return nest->frames.count ? &nest->frames.items[nest->frames.count - 1] : NULL;
}

static void pop(struct nest *nest, enum call_end end, uint64_t time_ns)
{
	struct call *call = nest->frames.items[--nest->frames.count].call;

	if (call) {
		nest->open_calls--;
		stream_exit(nest->thread, call, end, time_ns);
	}
}

static void pop_down_to(struct nest *nest, size_t count, uint64_t time_ns)
{
	while (nest->frames.count > count)
		pop(nest, CALL_UNWATCHED, time_ns);
}

/* A frame that is not shown, and takes after the one below it. */
static struct frame *push(struct nest *nest, struct kfunc *function, bool is_in_interrupt)
{
	const struct frame *below = top_of(nest);
	bool turns_aside = function->role != ROLE_PLAIN ||
			   (is_in_interrupt && !(below && below->is_in_interrupt));
	struct frame frame = {
		.function = function,
		.is_aside = turns_aside || (below && below->is_aside),
		.is_ours = function->role == ROLE_TRACING || (below && below->is_ours),
		.is_in_interrupt = is_in_interrupt,
		.is_inside = !turns_aside && below && below->is_inside,
	};

	VEC_PUSH(&nest->frames, frame);
	return top_of(nest);
}

static struct frame *enter(struct nest *nest, const struct passage *passage)
{
	struct frame *frame = push(nest, passage->function, passage->is_in_interrupt);

	if (!frame->is_ours && (frame->is_inside || passage->function->is_selected)) {
		frame->call = merge_call_new(kfunc_symbol(passage->function));
		nest->open_calls++;
		stream_enter(nest->thread, frame->call, passage->time_ns);
	}
	return frame;
}

static void pop_deeper_than(struct nest *nest, int depth, uint64_t time_ns)
{
	while (nest->frames.count && top_of(nest)->depth > depth)
		pop(nest, CALL_UNWATCHED, time_ns);
}

void nest_enter_at_depth(const struct passage *passage, int depth)
{
	struct nest *nest = nest_of(passage->thread);

	pop_deeper_than(nest, depth - 1, passage->time_ns);

	struct frame *frame = enter(nest, passage);

	frame->depth = depth;
	frame->is_inside = frame->call != NULL;
}

void nest_leave_at_depth(const struct passage *passage, int depth)
{
	struct nest *nest = nest_of(passage->thread);

	pop_deeper_than(nest, depth, passage->time_ns);

	const struct frame *top = top_of(nest);

	if (top && top->depth == depth)
		pop(nest, top->function == passage->function ? CALL_RETURNED : CALL_UNWATCHED,
		    passage->time_ns);
}

/*
 * How many frames there are up to the caller's, or 0. It can't lie below one whose return probe has
 * yet to fire. A function with a return probe that ends in a jump hands its trampoline on.
 */
static size_t frames_up_to(const struct nest *nest, const struct kfunc *caller)
{
	for (size_t count = nest->frames.count; count > 0; count--) {
		const struct frame *frame = &nest->frames.items[count - 1];

		if (frame->function == caller || (frame->awaits_return && caller->is_trampoline))
			return count;
		if (frame->awaits_return)
			break;
	}
	return 0;
}

/* The kernel does not trace every function, so a caller may not have been seen to start. */
static void suppose_caller(struct nest *nest, const struct passage *passage, struct kfunc *caller)
{
	for (const struct frame *top;
	     !passage->is_in_interrupt && (top = top_of(nest)) && top->is_aside && !top->is_inside;)
		pop(nest, CALL_UNWATCHED, passage->time_ns);
	if (!caller->is_trampoline)
		push(nest, caller, passage->is_in_interrupt);
}

void nest_enter_from(const struct passage *passage, struct kfunc *caller)
{
	struct nest *nest = nest_of(passage->thread);

	if (nest->frames.count >= FRAMES_MAX)
		pop_down_to(nest, 0, passage->time_ns);

	/* A function's own return probe may have replaced its caller before the tracer looked. */
	size_t count = caller->is_trampoline && passage->function->has_return_probe
			       ? 0
			       : frames_up_to(nest, caller);

	/* An interrupt may run the very functions that it has interrupted. */
	if (count && nest->frames.items[count - 1].is_in_interrupt >= passage->is_in_interrupt)
		pop_down_to(nest, count, passage->time_ns);
	else
		suppose_caller(nest, passage, caller);

	struct frame *frame = enter(nest, passage);

	frame->awaits_return = frame->call && passage->function->has_return_probe;
	frame->is_inside |= frame->awaits_return;
	if (frame->call && !frame->is_inside)
		pop(nest, CALL_UNWATCHED, passage->time_ns);
}

void nest_return(const struct passage *passage)
{
	struct nest *nest = nest_of(passage->thread);
	size_t count = frames_up_to(nest, passage->function);

	if (!count || !nest->frames.items[count - 1].awaits_return)
		return;
	pop_down_to(nest, count, passage->time_ns);
	pop(nest, CALL_RETURNED, passage->time_ns);
}

void nest_abandon_all(uint64_t time_ns)
{
	MAP_FOR_EACH (entry, &nests) {
		struct nest *nest = entry->value;

		nest_update(nest, merge_thread_find(nest->tid));
		pop_down_to(nest, 0, time_ns);
	}
}
