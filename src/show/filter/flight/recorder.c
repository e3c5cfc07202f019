/*
 * Each event is packed and put on a timeline, in a group with those that make no sense without it:
 *
 *	a call     ENTER, EXIT; if it was ever suspended, the first SUSPEND and the last RESUME too
 *	an exec    that call, with the EXEC and the SUPERSEDED that it brought about
 *	a stretch  any other RESUME and its SUSPEND, so that a coroutine does not fill the memory
 *	a thread   ATTACH and its last event
 *
 * A dump sends the timeline on, with copies of the calls. Those that are open stay so in the later
 * stages, and their exits are kept for the next dump whatever else is dropped.
 */
#include "show/filter/flight/recorder.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "core/event/names.h"
#include "core/event/notes.h"
#include "core/file/read.h"
#include "show/decode/decode.h"
#include "show/filter/flight/timeline.h"

/* In a call's notes. */
struct marks {
	struct moment *latest; /* Of its group. */
	uint32_t chunks_kept;
};

_Static_assert(sizeof(struct marks) <= CALL_NOTE_WORDS * sizeof(uint64_t), "marks fit");

struct recorder {
	struct consumer consumer;
	struct trigger *trigger;
	const struct style *style;
	struct syscall_set family_calls;
	struct timeline timeline;
	struct map attaches;    /* By tid: the first moment of each living thread. */
	struct map family_open; /* By tid: the one of `family_calls` that it is in. */
	bool is_launching; /* The command's own execve, which is never dropped, is yet to end. */
	volatile sig_atomic_t dump_is_wanted;

	struct run_reader run_reader;
	struct event gap; /* The next to be sent, once it has a count. */
	struct captured captured;
};

static struct moment *first_of_group(struct moment *moment)
{
	while (moment->earlier)
		moment = moment->earlier;
	return moment;
}

static void gap_send(struct recorder *recorder)
{
	if (recorder->gap.lost.count)
		run_reader_other(&recorder->run_reader, &recorder->gap);
	recorder->gap.lost.count = 0;
}

/* Gaps that only an unseen event lies between are sent as one. */
static void gap_reach(struct recorder *recorder, const struct moment *moment)
{
	uint64_t count = recorder->gap.lost.count + moment->dropped_before;

	recorder->gap = moment_head(moment);
	recorder->gap.type = EVENT_LOST;
	recorder->gap.captured = &recorder->run_reader.no_captured;
	recorder->gap.lost.count = count;
	recorder->gap.lost.reason = LOST_ON_PURPOSE;
	if (moment->type != EVENT_ATTACH && moment->type != EVENT_EXEC)
		gap_send(recorder);
}

static void exit_play(struct run_reader *run_reader, struct moment *moment)
{
	struct event event = moment_head(moment);
	const struct moment *entry = first_of_group(moment);

	/* If an EVENT_SUPERSEDED was dropped, the later stages know the thread by its old id. */
	if (run_reader_innermost(run_reader, &event) != entry->copy)
		event.tid = moment->earlier->tid;
	moment_unpack_exit(moment, entry->copy);
	run_reader_exit(run_reader, &event);
}

static void moment_play(void *context, struct moment *moment)
{
	struct recorder *recorder = context;
	struct run_reader *run_reader = &recorder->run_reader;
	struct event event = moment_head(moment);

	gap_reach(recorder, moment);
	if (event.type == EVENT_ENTER) {
		event.call = moment->copy = moment_unpack_entry(moment);
		run_reader_enter(run_reader, &event);
	} else if (event.type == EVENT_EXIT) {
		exit_play(run_reader, moment);
	} else if (event.type == EVENT_SUSPEND) {
		run_reader_suspend(run_reader, &event, moment_unpack_ticket(moment),
				   moment_unpack_overhead_ns(moment));
	} else if (event.type == EVENT_RESUME) {
		run_reader_resume(run_reader, &event, moment_unpack_ticket(moment),
				  moment_unpack_overhead_ns(moment));
	} else {
		event = moment_unpack_other(moment, &recorder->captured);
		run_reader_other(run_reader, &event);
		captured_clear(&recorder->captured);
	}
}

static void timeline_play(struct recorder *recorder)
{
	timeline_drain(&recorder->timeline, moment_play, recorder);
	recorder->gap.lost.count += recorder->timeline.dropped_after;
	recorder->timeline.dropped_after = 0;
	gap_send(recorder);
}

static void recorder_flush(struct consumer *self)
{
	struct consumer *next = ((struct recorder *)self)->run_reader.consumer;

	next->flush(next);
}

void recorder_dump(struct consumer *self, uint64_t time_ns)
{
	struct recorder *recorder = (struct recorder *)self;

	recorder->dump_is_wanted = false;
	timeline_play(recorder);
	MAP_FOR_EACH (entry, &recorder->attaches) {
		struct event event = moment_head(entry->value);

		event.type = EVENT_STILL_OPEN;
		event.time_ns = time_ns;
		event.captured = &recorder->run_reader.no_captured;
		run_reader_other(&recorder->run_reader, &event);
	}
	recorder_flush(self);
}

void recorder_dump_soon(struct consumer *self)
{
	((struct recorder *)self)->dump_is_wanted = true;
}

static struct marks marks_of(const struct recorder *recorder, struct call *call)
{
	struct marks marks;

	memcpy(&marks, call_notes(call, recorder), sizeof marks);
	return marks;
}

static bool is_of_family(const struct recorder *recorder, const struct call *call)
{
	return !call->symbol && syscall_set_has(&recorder->family_calls, call->abi, call->number);
}

static void call_group_end(struct recorder *recorder, struct call *call, struct moment *last)
{
	enum rarity rarity = RARITY_COMMON;

	if (is_of_family(recorder, call)) {
		map_remove(&recorder->family_open, last->tid);
		/* A search along $PATH makes many an execve that fails. */
		rarity = decode_error(call) == ENOENT ? RARITY_COMMON : RARITY_FAMILY;
	}
	if (recorder->is_launching && last->earlier->type == EVENT_EXEC)
		timeline_end_kept_group(last);
	else
		timeline_end_group(&recorder->timeline, last, rarity);
	recorder->is_launching = false;
}

static void call_event_keep(struct recorder *recorder, const struct event *event)
{
	struct call *call = event->call;
	bool is_switch = event->type == EVENT_SUSPEND || event->type == EVENT_RESUME;
	struct marks marks = marks_of(recorder, call);
	struct moment *earlier = marks.latest;
	struct moment *moment =
		is_switch ? moment_pack(event, UINT32_MAX, (uintptr_t)first_of_group(earlier))
			  : moment_pack(event, marks.chunks_kept, 0);

	moment->earlier = earlier;
	marks.latest = moment;
	timeline_add(&recorder->timeline, moment);
	if (event->type == EVENT_ENTER) {
		marks.chunks_kept = event->captured->count;
		if (is_of_family(recorder, call))
			map_put(&recorder->family_open, event->tid, call);
	} else if (event->type == EVENT_EXIT) {
		call_group_end(recorder, call, moment);
	} else if (event->type == EVENT_SUSPEND && earlier->type == EVENT_RESUME) {
		marks.latest = earlier->earlier;
		earlier->earlier = NULL;
		timeline_end_group(&recorder->timeline, moment, RARITY_COMMON);
	}
	memcpy(call_notes(call, recorder), &marks, sizeof marks);
}

/* False if the execve that brought `moment` about is not traced. */
static bool exec_join(struct recorder *recorder, int32_t caller_tid, struct moment *moment)
{
	struct call *call = map_remove(&recorder->family_open, caller_tid);

	if (!call)
		return false;

	struct marks marks = marks_of(recorder, call);

	first_of_group(moment)->earlier = marks.latest;
	marks.latest = moment;
	memcpy(call_notes(call, recorder), &marks, sizeof marks);
	map_put(&recorder->family_open, moment->tid, call);
	return true;
}

/* Whether a process crashed, or one that the user named is gone. SIGPIPE is how pipelines end. */
static bool end_is_notable(const struct event *last, const struct moment *attach)
{
	if (last->type == EVENT_EXITED && WIFSIGNALED(last->wait_status) &&
	    WTERMSIG(last->wait_status) != SIGPIPE)
		return true;
	return attach && attach->tid == attach->pid && attach->is_of_root;
}

/* Returns whether the event calls for a dump. */
static bool other_event_keep(struct recorder *recorder, const struct event *event)
{
	struct moment *moment = moment_pack(event, 0, 0);
	enum rarity rarity = RARITY_FAMILY;
	bool is_notable = false;

	timeline_add(&recorder->timeline, moment);
	if (event->type == EVENT_ATTACH) {
		moment->is_of_root = event->attach.cause < ATTACH_BORN;
		recorder->is_launching |= event->attach.cause == ATTACH_LAUNCHED;
		map_put(&recorder->attaches, event->tid, moment);
		return false;
	}
	if (event->type == EVENT_EXITED || event->type == EVENT_DETACH) {
		moment->earlier = map_remove(&recorder->attaches, event->tid);
		is_notable = end_is_notable(event, moment->earlier);
	} else if (event->type == EVENT_SUPERSEDED) {
		moment->earlier = map_remove(&recorder->attaches, event->former_tid);
		if (exec_join(recorder, event->former_tid, moment))
			return false;
	} else if (event->type == EVENT_EXEC && exec_join(recorder, event->tid, moment)) {
		return false;
	} else if (event->type == EVENT_SIGNAL || event->type == EVENT_STOPPED) {
		rarity = RARITY_SIGNAL;
	} else if (event->type == EVENT_STILL_OPEN) {
		rarity = RARITY_COMMON;
	}
	if (event->type == EVENT_LOST) /* A fault must not pass for a gap made on purpose. */
		timeline_end_kept_group(moment);
	else
		timeline_end_group(&recorder->timeline, moment, rarity);
	return is_notable;
}

static void gather(const struct style *style, const struct event *event)
{
	if (!style) {
		if (event->type == EVENT_EXIT)
			decode_error(event->call);
		return;
	}
	if (style->pid_names)
		captured_attribute(event->captured, event_phase(event), ATTRIBUTE_PID, 0);
	decode_gather(style, event);
}

static void event_keep(struct recorder *recorder, const struct event *event)
{
	bool is_notable = false;

	if (event->captured->live_reader)
		gather(recorder->style, event);
	if (event->type >= EVENT_ENTER && event->type <= EVENT_RESUME)
		call_event_keep(recorder, event);
	else if (event->type == EVENT_LOST && loss_is_on_purpose(event))
		recorder->timeline.dropped_after += event->lost.count;
	else
		is_notable = other_event_keep(recorder, event);
	if (recorder->dump_is_wanted) {
		recorder_dump(&recorder->consumer, event->time_ns);
	} else if (trigger_fires(recorder->trigger, event) || is_notable) {
		timeline_play(recorder);
		recorder_flush(&recorder->consumer);
	}
}

static void recorder_end(struct recorder *recorder)
{
	timeline_play(recorder);
	trigger_report(recorder->trigger);
	MAP_FOR_EACH (entry, &recorder->attaches)
		free(entry->value);
	map_free(&recorder->attaches);
	map_free(&recorder->family_open);
	run_reader_free(&recorder->run_reader);
}

static void recorder_take(struct consumer *self, const struct event *event)
{
	struct recorder *recorder = (struct recorder *)self;

	if (event->type == EVENT_END)
		recorder_end(recorder);
	if (event->type == EVENT_START || event->type == EVENT_END)
		recorder->run_reader.consumer->take(recorder->run_reader.consumer, event);
	else
		event_keep(recorder, event);
}

struct consumer *recorder_new(size_t size, struct trigger *trigger, const struct style *style,
			      struct consumer *next)
{
	struct recorder *recorder = xcalloc(1, sizeof *recorder);

	recorder->consumer = (struct consumer){ recorder_take, recorder_flush };
	recorder->trigger = trigger;
	recorder->style = style;
	recorder->timeline.size = size;
	recorder->run_reader.consumer = next;
	recorder->gap = (struct event){ EVENT_LOST, .captured = &recorder->run_reader.no_captured,
					.lost.reason = LOST_ON_PURPOSE };
	syscall_set_parse(&recorder->family_calls,
			  "execve,execveat,fork,vfork,clone,clone3,exit,exit_group");
	return &recorder->consumer;
}
