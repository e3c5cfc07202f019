/*
 * Gathers the document, which is written when the trace ends. Every event counts toward the totals
 * and the tree. Only a slice that the timeline will keep is formatted.
 */
#include "show/export/html/html.h"

#include <stdlib.h>
#include <sys/wait.h>

#include "core/desc/syscalls.h"
#include "core/event/call.h"
#include "core/event/names.h"
#include "core/event/notes.h"
#include "core/event/sample.h"
#include "show/decode/decode.h"
#include "show/export/html/command.h"
#include "show/export/html/document.h"
#include "show/export/html/line.h"
#include "show/export/ledger.h"

/* What a call's notes hold of the present stretch. */
enum { NOTE_CLOCK_NS, NOTE_SINCE_NS, NOTE_INSIDE_NS };

/* What a member's notes hold: one more than the index of its track. */
enum { NOTE_TRACK };

struct html {
	struct consumer consumer;
	const struct output_options *options;
	struct writer writer;
	struct roster roster;
	struct ledger ledger;
	struct document document;
	struct map names; /* By the key of name_of_call or mark_take: one more than the index. */
	struct buf line;
};

static void text_replace(char **text, const char *with)
{
	free(*text);
	*text = xstrdup(with);
}

/* Makes the thread's track if it has none yet, and brings it up to date. */
static uint32_t track_follow(struct document *document, struct member *thread,
			     const struct event *event)
{
	if (!thread->notes[NOTE_TRACK]) {
		VEC_PUSH(&document->tracks, (struct track){ thread->pid, thread->tid,
							    event->time_ns, .end_ns = UINT64_MAX });
		thread->notes[NOTE_TRACK] = document->tracks.count;
	}

	struct track *track = &document->tracks.items[thread->notes[NOTE_TRACK] - 1];

	if (thread->is_renamed)
		text_replace(&track->name, thread->name);
	if (event->type == EVENT_EXITED || event->type == EVENT_DETACH)
		track->end_ns = event->time_ns;
	return thread->notes[NOTE_TRACK] - 1;
}

/* The thread that had the id is gone, and no event of its own says so. */
static void track_supersede(struct html *html, const struct event *event)
{
	const struct member *gone = map_get(&html->roster.members, event->tid);

	if (gone)
		html->document.tracks.items[gone->notes[NOTE_TRACK] - 1].end_ns = event->time_ns;
}

/*
 * A new process has its parent's command. A run that lacks ATTRIBUTE_COMMAND has execve's
 * arguments.
 */
static void command_follow(struct html *html, struct track *track, const struct event *event)
{
	bool is_attach = event->type == EVENT_ATTACH;

	html->line.size = 0;
	if (is_attach && event->attach.cause == ATTACH_BORN) {
		const struct member *parent =
			map_get(&html->roster.members, event->attach.parent_tid);
		const struct member *leader =
			parent ? map_get(&html->roster.members, parent->pid) : NULL;
		const char *command =
			leader ? html->document.tracks.items[leader->notes[NOTE_TRACK] - 1].command
			       : NULL;

		if (command && event->tid == event->pid)
			text_replace(&track->command, command);
		return;
	}
	if (event->type == EVENT_EXEC ||
	    (is_attach && event->attach.cause == ATTACH_SEIZED && event->tid == event->pid))
		track->has_whole_command = html_command_of_process(&html->line, event->captured);
	else if (event->type == EVENT_EXIT && !track->has_whole_command)
		html_command_of_exec(&html->line, event->call);
	if (html->line.size)
		text_replace(&track->command, buf_string(&html->line));
}

static bool name_find(const struct html *html, uint64_t key, uint32_t *index)
{
	*index = (uintptr_t)map_get(&html->names, key) - 1;
	return *index != UINT32_MAX;
}

static uint32_t name_add(struct html *html, uint64_t key, const char *text, struct slice_name name)
{
	name.text = xstrdup(text);
	VEC_PUSH(&html->document.names, name);
	map_put(&html->names, key, (void *)(uintptr_t)html->document.names.count);
	return html->document.names.count - 1;
}

/* The key is the address of something that lasts or, with a bit that no address has, a number. */
static uint32_t name_of_call(struct html *html, const struct call *call)
{
	const void *identity = call->symbol;
	struct slice_name name = { .layer = call->layer };
	uint32_t index;

	if (!identity)
		identity = syscall_name(call->abi, call_effective_number(call));

	uint64_t key = identity ? (uintptr_t)identity : call->number | UINT64_C(1) << 63;

	if (name_find(html, key, &index))
		return index;
	name.module = call->symbol ? xstrdup(call->symbol->module) : NULL;
	return name_add(html, key, decode_name(call), name);
}

static void stretch_begin(struct html *html, const struct event *event)
{
	struct call *call = event->call;
	uint32_t name = name_of_call(html, call);

	if (event->type == EVENT_ENTER && event->captured->live_reader)
		decode_gather(&html->options->style, event);
	html->document.names.items[name].running++;

	uint64_t *notes = call_notes(call, html);

	notes[NOTE_INSIDE_NS] = 0;
	notes[NOTE_SINCE_NS] = event->type == EVENT_ENTER ? call->entry_ns : event->time_ns;
	notes[NOTE_CLOCK_NS] = notes[NOTE_SINCE_NS] - call->overhead_ns;
}

static void name_count(struct slice_name *name, const struct slice *slice, const struct call *call,
		       uint64_t spent_ns)
{
	name->running--;
	name->self_ns += slice->duration_ns - slice->inside_ns;
	if (!name->running || !call->symbol || !call_is_recursive(call))
		name->total_ns += spent_ns;
	/* Inside a call, a sample's time is that call's own already. */
	if (call->layer == LAYER_SAMPLE) {
		name->total_ns += sample_ns(call);
		name->self_ns += call->parent ? 0 : sample_ns(call);
		name->longest_ns = MAX(name->longest_ns, sample_ns(call));
	}
	name->longest_ns = MAX(name->longest_ns, spent_ns);
	name->calls += call->end != CALL_OPEN;
	name->errors += slice->is_failed;
}

static void stretch_end(struct html *html, uint32_t track, const struct event *event)
{
	struct document *document = &html->document;
	struct call *call = event->call;
	uint64_t *notes = call_notes(call, html);
	struct slice slice = {
		.end_ns = document->duration_ns,
		.duration_ns = event->time_ns - MIN(event->time_ns, notes[NOTE_SINCE_NS]),
		.track = track,
		.name = name_of_call(html, call),
		.row = call->depth + 1,
		.is_failed = call->end == CALL_RETURNED && decode_error(call),
		.is_suspended = call->end == CALL_OPEN,
	};

	uint64_t clock_ns = event_call_clock_ns(event);
	uint64_t spent_ns = MIN(clock_ns - MIN(clock_ns, notes[NOTE_CLOCK_NS]), slice.duration_ns);

	/* A slice has to span those inside it, so there strata's time counts as inside it too. */
	if (!notes[NOTE_INSIDE_NS])
		slice.duration_ns = spent_ns;
	slice.inside_ns = slice.duration_ns - spent_ns + MIN(notes[NOTE_INSIDE_NS], spent_ns);
	if (call->parent)
		call_notes(call->parent, html)[NOTE_INSIDE_NS] += spent_ns;
	name_count(&document->names.items[slice.name], &slice, call, spent_ns);
	slice.spent_ns = call->layer == LAYER_SAMPLE ? sample_ns(call) : spent_ns;
	if (!slices_offer(&document->slices, &slice))
		return;
	html->line.size = 0;
	html_line_of_call(&html->line, html->options, event);
	slices_add(&document->slices, slice, &html->line);
}

/* `mark` and `name` are constants. */
static void mark_take(struct html *html, uint32_t track, const struct event *event,
		      const char *mark, const char *name)
{
	struct document *document = &html->document;
	struct slice slice = { .end_ns = document->duration_ns,
			       .track = track,
			       .is_failed = event->type == EVENT_EXITED && event->wait_status };

	if (!name_find(html, (uintptr_t)name, &slice.name))
		slice.name =
			name_add(html, (uintptr_t)name, name, (struct slice_name){ .mark = mark });
	document->names.items[slice.name].calls++;
	if (!slices_offer(&document->slices, &slice))
		return;
	html->line.size = 0;
	html_line_of_mark(&html->line, html->options, event);
	slices_add(&document->slices, slice, &html->line);
}

static void thread_take(struct html *html, struct member *thread, const struct event *event)
{
	uint32_t track = track_follow(&html->document, thread, event);

	command_follow(html, &html->document.tracks.items[track], event);
	switch (event->type) {
	case EVENT_ENTER:
	case EVENT_RESUME:
		stretch_begin(html, event);
		break;
	case EVENT_EXIT:
	case EVENT_SUSPEND:
		stretch_end(html, track, event);
		break;
	case EVENT_SIGNAL:
		mark_take(html, track, event, "signal",
			  signal_name(event->signal) ? signal_name(event->signal) : "signal");
		break;
	case EVENT_STOPPED:
		mark_take(html, track, event, "signal", "stopped");
		break;
	case EVENT_EXITED:
		mark_take(html, track, event, "exit",
			  WIFSIGNALED(event->wait_status) ? "killed" : "exited");
		break;
	case EVENT_SUPERSEDED:
		mark_take(html, track, event, "exit", "superseded");
		break;
	case EVENT_LOST:
		mark_take(html, track, event, "lost",
			  loss_is_on_purpose(event) ? "dropped" : "lost");
		break;
	default:
		break;
	}
}

static void html_end(struct html *html)
{
	slices_finish(&html->document.slices);
	document_write(&html->document, &html->writer);
	writer_close(&html->writer);
	document_free(&html->document);
	map_free(&html->names);
	buf_free(&html->line);
}

static void html_take(struct consumer *self, const struct event *event)
{
	struct html *html = (struct html *)self;

	if (event->type == EVENT_SUPERSEDED)
		track_supersede(html, event);

	struct member *thread = roster_take(&html->roster, event);

	ledger_take(&html->ledger, thread, event);
	html->document.duration_ns = MAX(html->document.duration_ns, event->time_ns);
	if (event->type == EVENT_START)
		html->document.wall_ns = event->start.wall_ns;
	else if (event->type == EVENT_END)
		html_end(html);
	else
		thread_take(html, thread, event);
}

struct consumer *html_new(const struct output_options *options, int fd)
{
	struct html *html = xcalloc(1, sizeof *html);

	html->consumer.take = html_take;
	html->options = options;
	html->writer = output_writer(options, fd);
	html->document.slices = slices_new(options->html_limit);
	html->document.tree = tree_new(options->stacks);
	html->ledger.tree = html->document.tree;
	html->roster.context = options->context;
	return &html->consumer;
}
