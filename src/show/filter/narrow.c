/*
 * Later stages see a stand-in for each call that is kept: a copy whose parent and depth count kept
 * calls only, and which borrows the original's captured data for the length of each event.
 *
 * Status, duration and some conditions are known only at a call's exit, so then its entry is held
 * back. If it passes, its entry is sent late, after those of the calls around it, which are thus
 * shown for its sake. Only open calls are ever held, which bounds the memory.
 */
#include "show/filter/narrow.h"

#include <string.h>

#include "core/base/alloc.h"
#include "core/base/map.h"
#include "core/base/text.h"
#include "core/event/call.h"
#include "core/event/names.h"
#include "core/event/notes.h"
#include "show/decode/decode.h"
#include "show/query/condition.h"

enum stage_of_life {
	HELD,   /* Later stages have not seen its entry. */
	PARKED, /* They saw it suspended, and have not seen it resumed. */
	SHOWN,
};

struct stand_in {
	struct call call;
	struct call *original;
	enum stage_of_life life;
	enum ruling ruling; /* Of --where, at its entry. On a no it is never shown, nor a parent. */
	uint32_t level;     /* Its depth, as it would be without --where. */
	bool dropped;       /* It came back from suspension to a place where it is not wanted. */
};

/* What the filter makes of a symbol or a system call, worked out once. */
enum verdict { VERDICT_KNOWN = 1, VERDICT_SELECTED = 2, VERDICT_OPENS_WITHIN = 4 };

/* In an original's notes. */
struct marks {
	struct stand_in *own;       /* NULL if it was not kept at its entry. */
	struct stand_in *innermost; /* Of it and the calls around it, the innermost that is kept. */
};

_Static_assert(sizeof(struct marks) <= CALL_NOTE_WORDS * sizeof(uint64_t), "marks fit");

struct narrow {
	struct consumer consumer, *next;
	const struct narrow_options *options;
	const struct style *style;
	bool holds;
	uint8_t syscall_verdicts[ABI_COUNT][SYSCALL_LIMIT];
	VEC(uint8_t) symbol_verdicts;
	struct map insiders; /* By tid: the threads that are inside a call of --within. */
	struct map execs;    /* By tid: the execs that are held back for their status. */
	VEC(struct stand_in *) spares, unshown;
};

static struct marks marks_of(const struct narrow *narrow, struct call *call)
{
	struct marks marks = { 0 };

	if (call)
		memcpy(&marks, call_notes(call, narrow), sizeof marks);
	return marks;
}

static struct stand_in *parent_of(const struct stand_in *stand_in)
{
	return (struct stand_in *)stand_in->call.parent;
}

static unsigned verdict_reach(const struct narrow_options *options, const struct call *call)
{
	struct candidate candidate = {
		.name = decode_name(call),
		.module = call->symbol ? call->symbol->module : "",
		.by_default = true,
	};
	struct nameset *names = options->names[call->layer];
	unsigned verdict = VERDICT_KNOWN;
	const char *colon = strchr(candidate.name, ':');

	if (colon && (call->layer == LAYER_EVENT || call->layer == LAYER_USDT))
		candidate.alias = colon + 1;
	if (!options->selects || !call->symbol || (names && nameset_match(names, &candidate)))
		verdict |= VERDICT_SELECTED;
	if (!options->within || nameset_match(options->within, &candidate))
		verdict |= VERDICT_OPENS_WITHIN;
	return verdict;
}

static unsigned verdict_of(struct narrow *narrow, const struct call *call)
{
	uint8_t unkept = 0, *verdict = &unkept;

	if (call->symbol) {
		VEC_REACH(&narrow->symbol_verdicts, call->symbol->id);
		verdict = &narrow->symbol_verdicts.items[call->symbol->id];
	} else if (narrow->options->syscalls &&
		   !syscall_set_has(narrow->options->syscalls, call->abi,
				    call_effective_number(call))) {
		return VERDICT_KNOWN;
	} else if (call->number < SYSCALL_LIMIT) {
		verdict = &narrow->syscall_verdicts[call->abi][call->number];
	}
	if (!*verdict)
		*verdict = verdict_reach(narrow->options, call);
	return *verdict;
}

/* Under --within, a kept call is one that it names or one inside that. */
static bool is_wanted(struct narrow *narrow, struct call *call, const struct stand_in *around)
{
	unsigned verdict = verdict_of(narrow, call);

	if (!(verdict & VERDICT_SELECTED))
		return false;
	if (narrow->options->files.is_active && !call->symbol &&
	    !files_concern(&narrow->options->files, call))
		return false;
	return around ? around->level + 1 < narrow->options->depth : verdict & VERDICT_OPENS_WITHIN;
}

/* The same event, as it concerns a stand-in. */
static struct event event_for(const struct event *cause, struct stand_in *stand_in,
			      enum event_type type)
{
	struct event event = *cause;

	event.type = type;
	event.abi = stand_in->call.abi;
	event.call = &stand_in->call;
	event.captured = &stand_in->call.captured;
	stand_in->call.captured = stand_in->original->captured;
	return event;
}

static void pass_on(struct narrow *narrow, const struct event *cause, struct stand_in *stand_in,
		    enum event_type type)
{
	struct event event = event_for(cause, stand_in, type);

	narrow->next->take(narrow->next, &event);
	stand_in->original->captured = stand_in->call.captured;
}

static void gather(struct narrow *narrow, const struct event *cause, struct stand_in *stand_in)
{
	struct event event = event_for(cause, stand_in, EVENT_ENTER);

	if (event.captured->live_reader)
		decode_gather(narrow->style, &event);
	stand_in->original->captured = stand_in->call.captured;
}

/* Opens `stand_in` in the later stages, and before it whatever is around it. */
static void reveal(struct narrow *narrow, const struct event *cause, struct stand_in *stand_in)
{
	for (; stand_in && stand_in->life != SHOWN; stand_in = parent_of(stand_in))
		VEC_PUSH(&narrow->unshown, stand_in);
	while (narrow->unshown.count) {
		stand_in = narrow->unshown.items[--narrow->unshown.count];
		pass_on(narrow, cause, stand_in,
			stand_in->life == HELD ? EVENT_ENTER : EVENT_RESUME);
		stand_in->life = SHOWN;
	}
}

static struct stand_in *stand_in_new(struct narrow *narrow, struct call *original)
{
	struct stand_in *stand_in = narrow->spares.count
					    ? narrow->spares.items[--narrow->spares.count]
					    : xmalloc(sizeof *stand_in);

	memcpy(&stand_in->call, original, offsetof(struct call, notes));
	call_notes_clear(&stand_in->call);
	stand_in->original = original;
	stand_in->life = HELD;
	return stand_in;
}

static enum ruling entry_judge(const struct narrow_options *options, const struct event *event)
{
	return options->where ? condition_judge(options->where, options->lens, event, AT_ENTRY)
			      : RULING_YES;
}

/* Whether it is an exec that needs only to succeed to be shown. */
static bool is_awaited_exec(const struct narrow_options *options, const struct stand_in *own)
{
	return options->statuses != STATUS_ALL && (options->statuses & STATUS_SUCCESSFUL) &&
	       !options->min_time_ns && !options->whole_lines && own->ruling == RULING_YES &&
	       !own->call.symbol && starts_with(decode_name(&own->call), "execve");
}

/* A thread that takes its leader's id has succeeded in its exec, which began under the old id. */
static void exec_reveal(struct narrow *narrow, struct event superseded)
{
	struct stand_in *exec = map_remove(&narrow->execs, superseded.former_tid);

	superseded.tid = superseded.former_tid;
	if (exec)
		reveal(narrow, &superseded, exec);
}

/* A call comes onto its thread, by EVENT_ENTER or EVENT_RESUME. */
static void call_arrive(struct narrow *narrow, const struct event *event)
{
	struct call *call = event->call;
	struct stand_in *around = marks_of(narrow, call->parent).innermost,
			*own = marks_of(narrow, call).own;
	bool entering = event->type == EVENT_ENTER, wanted = is_wanted(narrow, call, around);

	if (entering && wanted) {
		own = stand_in_new(narrow, call);
		own->ruling = entry_judge(narrow->options, event);
	}
	memcpy(call_notes(call, narrow), &(struct marks){ own, own && wanted ? own : around },
	       sizeof(struct marks));
	if (!own)
		return;
	own->dropped = !wanted;
	own->call.notes.arrival_ns = event_arrival_ns(event);
	own->call.overhead_ns = call->overhead_ns;
	own->level = around ? around->level + 1 : 0;
	call_nest(&own->call, !around                       ? NULL
			      : around->ruling == RULING_NO ? around->call.parent
							    : &around->call);
	if (!wanted)
		return;
	if (!around && narrow->options->within)
		map_put(&narrow->insiders, event->tid, own);
	if (own->ruling == RULING_NO)
		return;
	if (!narrow->holds && own->ruling == RULING_YES)
		reveal(narrow, event, own);
	else if (entering)
		gather(narrow, event, own);
	if (own->life == HELD && is_awaited_exec(narrow->options, own))
		map_put(&narrow->execs, event->tid, own);
}

static enum status status_of(struct call *call)
{
	switch (call->end) {
	case CALL_RETURNED:
		return decode_error(call) ? STATUS_FAILED : STATUS_SUCCESSFUL;
	case CALL_PASSED:
		return STATUS_SUCCESSFUL;
	case CALL_DETACHED:
		return STATUS_DETACHED;
	case CALL_UNWATCHED:
		return STATUS_UNAVAILABLE;
	default:
		return STATUS_UNFINISHED;
	}
}

bool narrow_admits_outcome(const struct narrow_options *options, struct call *call)
{
	return call->exit_ns - call->entry_ns >= options->min_time_ns &&
	       (options->statuses == STATUS_ALL || (options->statuses & status_of(call)));
}

static bool exit_passes(const struct narrow_options *options, const struct event *event,
			const struct stand_in *own)
{
	if (own->dropped || own->ruling == RULING_NO ||
	    !narrow_admits_outcome(options, event->call))
		return false;
	return own->ruling == RULING_YES || condition_holds(options->where, options->lens, event);
}

static void call_finish(struct narrow *narrow, const struct event *event, struct stand_in *own)
{
	struct call *call = event->call;

	/* Once its entry has been seen, its exit must be, wherever that happens. */
	if (own->life == PARKED || exit_passes(narrow->options, event, own))
		reveal(narrow, event, own);
	if (own->life == SHOWN) {
		own->call.end = call->end;
		own->call.exit_ns = call->exit_ns;
		own->call.system_ns = call->system_ns;
		memcpy(own->call.results, call->results, sizeof call->results);
		pass_on(narrow, event, own, EVENT_EXIT);
	}
	if (narrow->execs.count)
		map_remove(&narrow->execs, event->tid);
	VEC_PUSH(&narrow->spares, own);
}

/* A call leaves its thread, by EVENT_EXIT or EVENT_SUSPEND. */
static void call_leave(struct narrow *narrow, const struct event *event)
{
	struct stand_in *own = marks_of(narrow, event->call).own;

	if (!own)
		return;
	if (!own->level && !own->dropped)
		map_remove(&narrow->insiders, event->tid);
	if (event->type == EVENT_EXIT) {
		call_finish(narrow, event, own);
	} else if (own->life == SHOWN) {
		own->call.overhead_ns = event->call->overhead_ns;
		pass_on(narrow, event, own, EVENT_SUSPEND);
		own->life = PARKED;
	}
}

static void still_open(struct narrow *narrow, struct event event)
{
	struct stand_in *shown = marks_of(narrow, event.call).innermost;

	while (shown && shown->life != SHOWN)
		shown = parent_of(shown);
	if (!shown)
		return;
	event.call = &shown->call;
	narrow->next->take(narrow->next, &event);
}

static void report_unmatched(const struct narrow_options *options)
{
	if (options->within)
		nameset_report_unmatched(options->within, "call for --within",
					 "name a function or library call that the program makes");
	for (enum layer layer = 0; options->selects && layer < LAYER_COUNT; layer++)
		if (options->names[layer])
			nameset_report_unmatched(options->names[layer], "saved call",
						 "-c lists those that were saved");
}

static void narrow_take(struct consumer *self, const struct event *event)
{
	struct narrow *narrow = (struct narrow *)self;
	void *inside;

	switch (event->type) {
	case EVENT_ENTER:
	case EVENT_RESUME:
		call_arrive(narrow, event);
		return;
	case EVENT_EXIT:
	case EVENT_SUSPEND:
		call_leave(narrow, event);
		return;
	case EVENT_STILL_OPEN:
		still_open(narrow, *event);
		return;
	case EVENT_SIGNAL:
	case EVENT_STOPPED:
		if (!signal_set_has(narrow->options->signals, event->signal) ||
		    (narrow->options->within && !map_get(&narrow->insiders, event->tid)))
			return;
		break;
	case EVENT_SUPERSEDED:
		exec_reveal(narrow, *event);
		if ((inside = map_remove(&narrow->insiders, event->former_tid)))
			map_put(&narrow->insiders, event->tid, inside);
		break;
	case EVENT_END:
		report_unmatched(narrow->options);
		break;
	default:
		break;
	}
	narrow->next->take(narrow->next, event);
}

static void narrow_flush(struct consumer *self)
{
	struct consumer *next = ((struct narrow *)self)->next;

	next->flush(next);
}

struct consumer *narrow_new(const struct narrow_options *options, const struct style *style,
			    struct consumer *next)
{
	bool holds =
		options->whole_lines || options->min_time_ns || options->statuses != STATUS_ALL;

	if (!holds && !options->syscalls && !options->where && !options->within &&
	    options->depth == UINT32_MAX && options->signals == UINT64_MAX &&
	    !options->files.is_active)
		return next;

	struct narrow *narrow = xcalloc(1, sizeof *narrow);

	narrow->consumer = (struct consumer){ narrow_take, narrow_flush };
	narrow->next = next;
	narrow->options = options;
	narrow->style = style;
	narrow->holds = holds;
	return &narrow->consumer;
}
