#include "capture/probe/frames.h"

#include <stdlib.h>

#include "capture/probe/altstack.h"
#include "capture/probe/probed.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/memory.h"
#include "core/base/diag.h"
#include "core/stream/stream.h"

/* How far apart two neighbouring frames may be and still be taken for parts of one stack. */
enum { STACK_GAP_MAX = 128 << 10, RERUNS_MAX = 1024 };

enum { SUSPENDED_KEPT = 8192, DROPPED_REMEMBERED = 4096 };

struct rerun {
	uint64_t address;
	struct stack_position sp;
};

/* A process's part. A vfork child has its own, although it runs on its parent's stack. */
struct frames {
	/* The innermost frame of each, from when it is no longer on top: most never get here. */
	struct map by_slot;
	struct map by_goroutine; /* The outermost frame of each that is suspended. */
	size_t suspended;
	/* The suspended frames that may be dropped, from the one that has waited longest. */
	TAILQ_HEAD(, frame) droppable;
	size_t droppable_count, droppable_limit;
	size_t dropped_count; /* Since the limit was last raised. */
	uint64_t *dropped;    /* Keys of the slots of some that were dropped, by their hash. */
	VEC(struct rerun) reruns;
};

/* Linked through `outer`. */
static struct frame *spares;

struct chain *chain_of(struct task *task)
{
	if (!task->chain)
		task->chain = xcalloc(1, sizeof *task->chain);
	if (!task->process->frames) {
		struct frames *frames = task->process->frames = xcalloc(1, sizeof *frames);

		TAILQ_INIT(&frames->droppable);
		frames->droppable_limit = SUSPENDED_KEPT;
	}
	return task->chain;
}

void chain_free(struct task *task)
{
	if (task->chain) {
		free(task->chain->lookups.items);
		free(task->chain->signal_stacks.items);
	}
	free(task->chain);
	task->chain = NULL;
}

void frames_free(struct process *process)
{
	struct frames *frames = process->frames;

	if (!frames)
		return;
	map_free(&frames->by_slot);
	map_free(&frames->by_goroutine);
	free(frames->reruns.items);
	free(frames->dropped);
	free(frames);
	process->frames = NULL;
}

static uint64_t key_of(struct stack_position position)
{
	return position.goroutine * 0xff51afd7ed558ccd + position.height;
}

/* Whether `deeper` looks like part of the same stack, at or below `position`. */
static bool is_under(struct stack_position deeper, struct stack_position position)
{
	uint64_t gap_max = position.goroutine ? UINT32_MAX : STACK_GAP_MAX;

	return deeper.goroutine == position.goroutine && position.height - deeper.height <= gap_max;
}

struct frame *frames_at(const struct task *task, struct stack_position slot)
{
	struct frame *top = task->chain->top;

	if (top && key_of(top->slot) == key_of(slot))
		return top;
	return map_get(&task->process->frames->by_slot, key_of(slot));
}

static void index_top(struct task *task)
{
	struct frame *top = task->chain ? task->chain->top : NULL;

	if (top && !top->is_indexed)
		map_put(&task->process->frames->by_slot, key_of(top->slot), top);
	if (top)
		top->is_indexed = true;
}

struct frame *frames_seek(struct task *task, struct stack_position slot)
{
	struct frame *frame = frames_at(task, slot);

	if (frame || task->process->tasks == 1)
		return frame;
	PROCESS_FOR_EACH_TASK (each, task->process)
		index_top(each);
	return frames_at(task, slot);
}

static void set_top(struct task *task, struct frame *top)
{
	task->chain->top = top;
	task->thread.innermost = top ? top->call : NULL;
}

static void link_on_top(struct task *task, struct frame *frame)
{
	index_top(task);
	frame->task = task;
	frame->outer = task->chain->top;
	if (frame->outer)
		frame->outer->inner = frame;
	set_top(task, frame);
}

/* Cuts `frame` and those inside it off their chain, as a chain of their own. */
static void cut(struct frame *frame)
{
	if (frame->outer)
		frame->outer->inner = NULL;
	frame->outer = NULL;
}

/* Go reuses a goroutine's g, and with it the slots, so its frames can't pile up. */
static void suspended_add(struct frames *frames, struct frame *frame)
{
	frames->suspended++;
	if (frame->slot.goroutine)
		return;
	TAILQ_INSERT_TAIL(&frames->droppable, frame, in_droppable);
	frames->droppable_count++;
}

static void suspended_remove(struct frames *frames, struct frame *frame)
{
	frames->suspended--;
	if (frame->slot.goroutine)
		return;
	TAILQ_REMOVE(&frames->droppable, frame, in_droppable);
	frames->droppable_count--;
}

static void suspend(struct frame *frame, uint64_t time_ns)
{
	struct task *task = frame->task;
	struct frames *frames = task->process->frames;

	index_top(task);
	for (struct frame *top = task->chain->top; top != frame->outer; top = top->outer) {
		stream_move(&task->thread, top->call, EVENT_SUSPEND, time_ns);
		top->task = NULL;
		suspended_add(frames, top);
	}
	set_top(task, frame->outer);
	cut(frame);
	if (frame->slot.goroutine)
		map_put(&frames->by_goroutine, frame->slot.goroutine, frame);
}

/* Puts a suspended chain on top of the thread's, from its outermost frame to `last`. */
static void resume(struct task *task, struct frame *last, uint64_t time_ns)
{
	struct frames *frames = task->process->frames;
	struct frame *frame = last;

	if (last->inner)
		cut(last->inner);
	while (frame->outer)
		frame = frame->outer;
	if (map_get(&frames->by_goroutine, frame->slot.goroutine) == frame)
		map_remove(&frames->by_goroutine, frame->slot.goroutine);
	for (; frame; frame = frame->inner) {
		stream_move(&task->thread, frame->call, EVENT_RESUME, time_ns);
		link_on_top(task, frame);
		suspended_remove(frames, frame);
	}
}

static struct frame *innermost_of(struct frame *frame)
{
	while (frame->inner)
		frame = frame->inner;
	return frame;
}

/* The outermost of the goroutine's frames that stand together around `frame`. */
static struct frame *goroutine_base(struct frame *frame)
{
	while (frame->outer && frame->outer->slot.goroutine == frame->slot.goroutine)
		frame = frame->outer;
	return frame;
}

/* A goroutine may have left another thread without a word. Its frames are still there. */
static void claim_goroutine(struct task *task, uint64_t goroutine, uint64_t time_ns)
{
	PROCESS_FOR_EACH_TASK (other, task->process) {
		struct frame *top = other->chain ? other->chain->top : NULL;

		if (top && top->slot.goroutine == goroutine)
			suspend(goroutine_base(top), time_ns);
	}
}

void frames_switch(struct task *task, uint64_t goroutine, uint64_t time_ns)
{
	struct frame *top = task->chain->top;

	if (!goroutine || (top && top->slot.goroutine == goroutine))
		return;
	if (top && top->slot.goroutine)
		suspend(goroutine_base(top), time_ns);
	if (task->chain->goroutine != goroutine)
		claim_goroutine(task, goroutine, time_ns);
	task->chain->goroutine = goroutine;

	struct frame *base = map_get(&task->process->frames->by_goroutine, goroutine);

	if (base)
		resume(task, innermost_of(base), time_ns);
}

struct frame *frame_new(void)
{
	struct frame *frame = spares ? spares : xmalloc(sizeof *frame);

	spares = spares ? spares->outer : NULL;
	return frame;
}

void frames_push(struct task *task, struct frame *frame, uint64_t time_ns)
{
	const struct frame *top = task->chain->top;

	image_pin(frame->probed->image);
	frame->inner = NULL;
	frame->is_indexed = false;
	frame->lapses = frame->return_site ? frame->return_site->lapses : 0;
	frame->tail_calls =
		top && key_of(top->slot) == key_of(frame->slot) ? top->tail_calls + 1 : 0;
	stream_enter(&task->thread, frame->call, time_ns);
	link_on_top(task, frame);
}

void frames_pop(struct task *task, enum call_end end, uint64_t time_ns)
{
	struct map *by_slot = &task->process->frames->by_slot;
	struct frame *frame = task->chain->top;

	if (end != CALL_RETURNED && frame_has_lapsed(frame))
		end = CALL_UNWATCHED;
	if (frame->return_site && frame->return_site->waiting)
		frame->return_site->waiting--;
	if (frame->is_indexed && frame->tail_calls && frame->outer)
		map_put(by_slot, key_of(frame->slot), frame->outer);
	else if (frame->is_indexed)
		map_remove(by_slot, key_of(frame->slot));
	set_top(task, frame->outer);
	cut(frame);
	stream_exit(&task->thread, frame->call, end, time_ns);
	image_unpin(frame->probed->image);
	frame->outer = spares;
	spares = frame;
}

static void pop_through(struct task *task, const struct frame *frame, uint64_t time_ns)
{
	for (const struct frame *rest = frame->outer; task->chain->top != rest;)
		frames_pop(task, CALL_UNWOUND, time_ns);
}

static struct frame *outermost_in_slot(struct frame *frame)
{
	while (frame->tail_calls && frame->outer)
		frame = frame->outer;
	return frame;
}

void frames_uncover(struct task *task, struct frame *frame, uint64_t time_ns)
{
	if (frame->task && frame->task != task)
		suspend(outermost_in_slot(frame), time_ns);
	if (!frame->task)
		resume(task, frame, time_ns);
	if (frame_has_lapsed(frame->inner) ||
	    (frame->inner && frame->slot.goroutine &&
	     frame->inner->slot.goroutine == frame->slot.goroutine))
		pop_through(task, frame->inner, time_ns);
	else if (frame->inner)
		suspend(frame->inner, time_ns);
}

void frames_unwind(struct task *task, struct frame *frame, uint64_t time_ns)
{
	struct frame *last = frame;

	while (last->inner && is_under(last->inner->slot, last->slot))
		last = last->inner;
	frame = outermost_in_slot(frame);
	if (frame->task && frame->task != task)
		suspend(frame, time_ns);
	if (!frame->task) {
		cut(frame);
		resume(task, last, time_ns);
	}
	if (last->inner)
		suspend(last->inner, time_ns);
	pop_through(task, frame, time_ns);
}

/*
 * An alternate stack may lie anywhere, even in a frame of the thread's own stack. So heights are
 * compared only within one stack, and the frames on a stack that was left are skipped in any case.
 */
static const struct frame *outermost_skipped(const struct chain *chain, struct stack_position sp)
{
	size_t level = altstack_level(chain, sp.height);
	const struct frame *skipped = NULL;

	for (const struct frame *frame = chain->top; frame; frame = frame->outer) {
		size_t own_level = altstack_level(chain, frame->slot.height);

		if (own_level < level || (own_level == level && is_under(sp, frame->slot)))
			break;
		if (own_level > level || is_under(frame->slot, sp))
			skipped = frame;
	}
	return skipped;
}

void frames_land(struct task *task, struct stack_position sp, uint64_t time_ns)
{
	struct frames *frames = task->process->frames;
	const struct frame *skipped = outermost_skipped(task->chain, sp);
	size_t kept = 0;

	if (skipped)
		pop_through(task, skipped, time_ns);
	VEC_FOR_EACH (rerun, &frames->reruns)
		if (!is_under(rerun->sp, sp))
			frames->reruns.items[kept++] = *rerun;
	frames->reruns.count = kept;
}

/* Only a stopped thread's slot can be read, and only a call that pushes leaves its mark there. */
static bool slot_is_overwritten(struct task *task, const struct frame *frame)
{
	uint64_t word = 0;

	return CALL_PUSHES && thread_is_at_event(&task->thread) && !frame->slot.goroutine &&
	       memory_read(task, frame->slot.height, &word, abi_word_size(task->process->abi)) &&
	       word != frame->return_address;
}

void frames_end_lapsed(struct task *task, struct stack_position sp, uint64_t time_ns)
{
	while (task->chain && frame_has_lapsed(task->chain->top) &&
	       (task_space(task)->is_restored || is_under(task->chain->top->slot, sp) ||
		slot_is_overwritten(task, task->chain->top)))
		frames_pop(task, CALL_UNWATCHED, time_ns);
}

static uint64_t *dropped_entry(const struct frames *frames, struct stack_position slot)
{
	return &frames->dropped[(key_of(slot) * 0x9e3779b97f4a7c15 >> 32) % DROPPED_REMEMBERED];
}

/* Ends the suspended chain that `frame` is in. The stream has no exit without a resume. */
static void drop(struct task *task, struct frame *frame, uint64_t time_ns)
{
	struct frames *frames = task->process->frames;
	const struct frame *rest = task->chain->top;

	if (!frames->dropped)
		frames->dropped = xcalloc(DROPPED_REMEMBERED, sizeof *frames->dropped);
	resume(task, innermost_of(frame), time_ns);
	while ((frame = task->chain->top) != rest) {
		*dropped_entry(frames, frame->slot) = key_of(frame->slot);
		frames->dropped_count++;
		/* Its return site goes on waiting, to tell us if the call was alive after all. */
		frame->return_site = NULL;
		frames_pop(task, CALL_UNWATCHED, time_ns);
	}
}

void frames_trim(struct task *task, uint64_t time_ns)
{
	static bool has_explained;
	struct frames *frames = task->process->frames;

	while (frames->droppable_count > frames->droppable_limit) {
		if (!has_explained)
			diag_warn(
				"process %d has over %zu calls suspended in coroutines; the oldest "
				"are taken for abandoned, and their returns are not traced",
				task->process->pid, frames->droppable_limit);
		has_explained = true;
		drop(task, TAILQ_FIRST(&frames->droppable), time_ns);
	}
}

void frames_note_stray_return(struct task *task, struct stack_position slot)
{
	struct frames *frames = task->process->frames;

	if (!frames->dropped_count || *dropped_entry(frames, slot) != key_of(slot))
		return;
	*dropped_entry(frames, slot) = 0;
	frames->droppable_limit += frames->dropped_count;
	frames->dropped_count = 0;
}

static bool has_heir(const struct task *task)
{
	PROCESS_FOR_EACH_TASK (other, task->process)
		if (other != task && other->thread.is_shown && other->life != TASK_EXITING)
			return true;
	return false;
}

static void pop_all(struct task *task, enum call_end end)
{
	while (task->chain->top)
		frames_pop(task, end, stream_now());
}

void frames_abandon(struct task *task, enum call_end end)
{
	struct frames *frames = task->process->frames;

	if (!frames || !task->thread.is_shown)
		return;
	chain_of(task);
	pop_all(task, end);
	if (!frames->suspended ||
	    (!tracer.is_ending && task->life != TASK_AFTER_EXEC && has_heir(task)))
		return;

	VEC(struct frame *) innermost = { 0 };

	MAP_FOR_EACH (entry, &frames->by_slot) {
		struct frame *frame = entry->value;

		if (!frame->task && !frame->inner)
			VEC_PUSH(&innermost, frame);
	}
	VEC_FOR_EACH (frame, &innermost) {
		resume(task, *frame, stream_now());
		pop_all(task, end);
	}
	free(innermost.items);
}

void frames_expect_rerun(struct task *task, uint64_t address, struct stack_position sp)
{
	chain_of(task);

	struct frames *frames = task->process->frames;

	if (frames->reruns.count == RERUNS_MAX)
		frames->reruns.count = 0;
	VEC_PUSH(&frames->reruns, (struct rerun){ address, sp });
}

bool frames_take_rerun(struct task *task, uint64_t address, struct stack_position sp)
{
	struct frames *frames = task->process->frames;

	VEC_FOR_EACH (rerun, &frames->reruns) {
		if (rerun->address == address && key_of(rerun->sp) == key_of(sp)) {
			*rerun = frames->reruns.items[--frames->reruns.count];
			return true;
		}
	}
	return false;
}

bool frames_expect_reruns(const struct task *task)
{
	return task->process->frames->reruns.count;
}
