/*
 * A call that overlaps the window is passed on whole, with its own times and result: the entries of
 * those that are open at its start are sent then, and the exits of those that are open at its end
 * are waited for. After the last of these, the stream is ended.
 *
 * The calls that later stages have seen are always the outermost ones of their thread, so `parent`
 * and `depth` stay true. A coroutine that was seen and resumes elsewhere brings in what is around
 * it there.
 */
#include "show/filter/window.h"

#include <stdlib.h>

#include "core/base/diag.h"
#include "core/base/map.h"
#include "core/base/units.h"
#include "show/decode/decode.h"

#define HOUR_NS (INT64_C(60) * 60 * NS_PER_S)
#define DAY_NS (24 * HOUR_NS)

struct strand {
	struct event attach;
	struct call *innermost;
	uint32_t shown_count; /* Of its open calls, from the outermost. */
	bool is_selected, is_announced;
};

struct window {
	struct consumer consumer, *next;
	const struct window_options *options;
	struct window_needs needs;
	uint64_t start_wall_ns;
	int32_t utc_offset; /* With which the next two were worked out. */
	int64_t since_ns, until_ns;
	int64_t passed_ns; /* The time of the last event. */
	bool has_opened, has_closed;
	struct map strands; /* By tid. */
	struct map parked;  /* The suspended calls that later stages have seen. */
	struct map ids_met;
	size_t owed_exits;
	VEC(struct call *) unshown;
	struct captured no_captured;
};

/* A time of day shortly before the start means the start, and not the next day. */
static int64_t bound_resolve(const struct window *window, struct bound bound, int64_t otherwise)
{
	int64_t start_ns = (int64_t)(window->start_wall_ns & INT64_MAX);
	int64_t of_day_ns = start_ns % DAY_NS + window->utc_offset * (HOUR_NS / 3600) % DAY_NS;
	int64_t time_ns = (int64_t)bound.time_ns;

	switch (bound.kind) {
	case BOUND_OFFSET:
		return time_ns;
	case BOUND_OF_DAY:
		return (time_ns - of_day_ns + HOUR_NS + 2 * DAY_NS) % DAY_NS - HOUR_NS;
	case BOUND_UNIX:
		return time_ns - start_ns;
	default:
		return otherwise;
	}
}

static void bounds_resolve(struct window *window)
{
	window->utc_offset = *window->needs.utc_offset;
	window->since_ns = bound_resolve(window, window->options->since, 0);
	window->until_ns = bound_resolve(window, window->options->until, INT64_MAX);
}

static bool is_inside(const struct window *window, const struct strand *strand, uint64_t time_ns)
{
	return strand->is_selected && window->has_opened && (int64_t)time_ns <= window->until_ns;
}

static void pass_on(struct window *window, const struct event *event)
{
	window->next->take(window->next, event);
}

/* An event of this thread that the producer did not send at this time. */
static struct event event_of(struct window *window, const struct strand *strand,
			     enum event_type type, uint64_t time_ns)
{
	struct event event = strand->attach;

	event.type = type;
	event.time_ns = time_ns;
	event.captured = &window->no_captured;
	return event;
}

static void strand_announce(struct window *window, struct strand *strand, uint64_t time_ns)
{
	struct event attach = event_of(window, strand, EVENT_ATTACH, time_ns);

	if (!strand->is_announced)
		pass_on(window, &attach);
	strand->is_announced = true;
}

/* Ends the thread for later stages, without saying what became of it. */
static void strand_dismiss(struct window *window, struct strand *strand, uint64_t time_ns)
{
	struct event detach = event_of(window, strand, EVENT_DETACH, time_ns);

	if (strand->is_announced)
		pass_on(window, &detach);
	strand->is_announced = false;
}

/* The event that opens the window may be this very call's exit, whose outcome is filled in. */
static void entry_send(struct window *window, struct event entry, struct call *call)
{
	enum call_end end = call->end;

	entry.call = call;
	entry.abi = call->abi;
	entry.captured = &call->captured;
	call->end = CALL_OPEN;
	pass_on(window, &entry);
	call->end = end;
	window->owed_exits++;
}

/* Sends the entries that are due on a thread, down to that of `call`. */
static void strand_reveal(struct window *window, struct strand *strand, struct call *call,
			  uint64_t time_ns)
{
	struct event entry = event_of(window, strand, EVENT_ENTER, time_ns);

	strand_announce(window, strand, time_ns);
	for (; call && call->depth >= strand->shown_count; call = call->parent)
		VEC_PUSH(&window->unshown, call);
	while (window->unshown.count) {
		entry_send(window, entry, window->unshown.items[--window->unshown.count]);
		strand->shown_count++;
	}
}

static int strand_compare(const void *left, const void *right)
{
	const struct strand *a = *(struct strand *const *)left, *b = *(struct strand *const *)right;

	if (a->attach.time_ns != b->attach.time_ns)
		return a->attach.time_ns < b->attach.time_ns ? -1 : 1;
	return (a->attach.tid > b->attach.tid) - (a->attach.tid < b->attach.tid);
}

/* All threads are announced before any call, since a line's label depends on how many there are. */
static void window_open(struct window *window, uint64_t time_ns)
{
	struct strand **strands = (struct strand **)map_values(&window->strands);

	window->has_opened = true;
	qsort(strands, window->strands.count, sizeof(struct strand *), strand_compare);
	for (struct strand **strand = strands; *strand; strand++)
		if ((*strand)->is_selected)
			strand_announce(window, *strand, time_ns);
	for (struct strand **strand = strands; *strand; strand++)
		if ((*strand)->is_selected)
			strand_reveal(window, *strand, (*strand)->innermost, time_ns);
	free(strands);
}

static void report_unmatched(const struct window *window, uint64_t end_ns)
{
	if (window->until_ns < 0)
		diag_warn("--until is %.6f s before the run's start; -tt shows the run's times",
			  (double)-window->until_ns / 1e9);
	else if (window->until_ns < window->since_ns)
		diag_warn("--until is before --since, so nothing lies between them; swap them");
	else if (!window->has_opened)
		diag_warn("--since is %.6f s into a run of %.6f s; give an earlier time (-tt shows "
			  "the run's)",
			  (double)window->since_ns / 1e9, (double)end_ns / 1e9);
	if (!window->has_opened)
		return;
	VEC_FOR_EACH (id, &window->options->ids)
		if (!map_get(&window->ids_met, *id))
			diag_warn("--only-pid: no process or thread %d was traced%s; children need "
				  "-f, which also shows their ids",
				  *id, window->options->until.kind ? " before --until" : "");
}

static void window_close(struct window *window, uint64_t time_ns)
{
	MAP_FOR_EACH (entry, &window->strands) {
		strand_dismiss(window, entry->value, time_ns);
		free(entry->value);
	}
	map_free(&window->strands);
	window->has_closed = true;
	pass_on(window,
		&(struct event){ EVENT_END, .time_ns = time_ns, .captured = &window->no_captured });
	report_unmatched(window, time_ns);
}

static struct strand *strand_new(struct window *window, const struct event *attach)
{
	struct strand *strand = xcalloc(1, sizeof *strand);

	strand->attach = *attach;
	strand->is_selected = !window->options->ids.count;
	VEC_FOR_EACH (id, &window->options->ids)
		if (*id == attach->pid || *id == attach->tid) {
			strand->is_selected = true;
			map_put(&window->ids_met, *id, window);
		}
	map_put(&window->strands, attach->tid, strand);
	return strand;
}

/* Asks what later stages would have, while the thread is still at the entry. */
static void call_gather(const struct window *window, const struct event *entry)
{
	const struct window_needs *needs = &window->needs;

	decode_gather(needs->style, entry);
	if (needs->style->pid_names)
		captured_attribute(entry->captured, AT_ENTRY, ATTRIBUTE_PID, 0);
	if (needs->files->is_active && !entry->call->symbol)
		files_concern(needs->files, entry->call);
}

/* A call comes onto its thread, by EVENT_ENTER or EVENT_RESUME. */
static void call_arrive(struct window *window, struct strand *strand, const struct event *event)
{
	struct call *call = event->call;
	bool is_entry = event->type == EVENT_ENTER;

	strand->innermost = call;
	if (!is_entry && map_remove(&window->parked, (uintptr_t)call)) {
		strand_reveal(window, strand, call->parent, event->time_ns);
		strand->shown_count++;
		pass_on(window, event);
	} else if (is_inside(window, strand, is_entry ? call->entry_ns : event->time_ns)) {
		strand_reveal(window, strand, call, event->time_ns);
	} else if (is_entry && event->captured->live_reader) {
		call_gather(window, event);
	}
}

/* A call leaves its thread, by EVENT_EXIT or EVENT_SUSPEND. */
static void call_leave(struct window *window, struct strand *strand, const struct event *event)
{
	struct call *call = event->call;

	strand->innermost = call->parent;
	if (call->depth >= strand->shown_count)
		return;
	strand->shown_count--;
	if (event->type == EVENT_SUSPEND)
		map_put(&window->parked, (uintptr_t)call, call);
	else
		window->owed_exits--;
	pass_on(window, event);
}

static void strand_supersede(struct window *window, struct strand *strand,
			     const struct event *event)
{
	struct strand *former = map_remove(&window->strands, event->former_tid);

	strand->is_selected |= former->is_selected;
	if (former->shown_count || is_inside(window, strand, event->time_ns)) {
		strand_announce(window, strand, event->time_ns);
		strand_announce(window, former, event->time_ns);
		pass_on(window, event);
	} else {
		strand_dismiss(window, former, event->time_ns);
	}
	strand->innermost = former->innermost;
	strand->shown_count = former->shown_count;
	free(former);
}

static void strand_take(struct window *window, struct strand *strand, const struct event *event)
{
	bool is_last = event->type == EVENT_EXITED || event->type == EVENT_DETACH;

	if (event->type == EVENT_EXEC)
		strand->attach.abi = event->abi;
	if (is_inside(window, strand, event->time_ns) ||
	    (event->type == EVENT_EXEC && strand->shown_count)) {
		pass_on(window, event);
		strand->is_announced = !is_last;
	}
	if (is_last) {
		strand_dismiss(window, strand, event->time_ns);
		free(map_remove(&window->strands, event->tid));
	}
}

static void event_route(struct window *window, const struct event *event)
{
	struct strand *strand = map_get(&window->strands, event->tid);

	switch (event->type) {
	case EVENT_END:
		window_close(window, event->time_ns);
		break;
	case EVENT_LOST:
		if (window->has_opened)
			pass_on(window, event);
		break;
	case EVENT_ENTER:
	case EVENT_RESUME:
		call_arrive(window, strand, event);
		break;
	case EVENT_EXIT:
	case EVENT_SUSPEND:
		call_leave(window, strand, event);
		break;
	case EVENT_SUPERSEDED:
		strand_supersede(window, strand, event);
		break;
	default:
		strand_take(window, strand ? strand : strand_new(window, event), event);
	}
}

static void window_take(struct consumer *self, const struct event *event)
{
	struct window *window = (struct window *)self;
	int64_t now_ns = (int64_t)event->time_ns;

	if (window->has_closed)
		return;
	if (event->type == EVENT_START) {
		window->start_wall_ns = event->start.wall_ns;
		bounds_resolve(window);
		pass_on(window, event);
		return;
	}
	if (window->utc_offset != *window->needs.utc_offset)
		bounds_resolve(window);

	int64_t first_ns = MAX(window->since_ns, 0);

	if (!window->has_opened && now_ns >= first_ns && first_ns <= window->until_ns)
		window_open(window, first_ns);
	if (now_ns <= window->until_ns || window->owed_exits) {
		event_route(window, event);
		window->passed_ns = now_ns;
		return;
	}
	window_close(window, MAX(window->until_ns, window->passed_ns));
	if (window->options->closed)
		window->options->closed();
}

static void window_flush(struct consumer *self)
{
	struct window *window = (struct window *)self;

	if (!window->has_closed)
		window->next->flush(window->next);
}

struct consumer *window_new(const struct window_options *options, struct window_needs needs,
			    struct consumer *next)
{
	if (!window_is_active(options))
		return next;

	struct window *window = xcalloc(1, sizeof *window);

	window->consumer = (struct consumer){ window_take, window_flush };
	window->next = next;
	window->options = options;
	window->needs = needs;
	return &window->consumer;
}
