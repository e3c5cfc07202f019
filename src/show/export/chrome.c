/*
 * An array with one event a line, which readers accept even without its end. A slice is a stretch
 * of a call on one thread, and is written when that ends.
 *
 * Readers find the nesting from the times alone, adding durations as doubles, and a tie can round
 * either way. So no two edges of slices on one thread get the same nanosecond.
 */
#include "show/export/chrome.h"

#include "core/base/alloc.h"
#include "core/base/writer.h"
#include "core/event/names.h"
#include "core/event/notes.h"
#include "show/decode/decode.h"
#include "show/export/roster.h"
#include "show/format/json.h"
#include "show/format/value/format.h"

enum { SLICE_SINCE_NS, SLICE_TID };                            /* In a call's notes. */
enum { TRACK_EDGE_NS, TRACK_SUPERSEDED_NS, TRACK_FORMER_TID }; /* In a member's notes. */

struct chrome {
	struct consumer consumer;
	const struct output_options *options;
	struct writer writer;
	struct roster roster;
	struct buf name;
};

static void add_microseconds(struct buf *out, const char *key, uint64_t time_ns)
{
	buf_text(out, key);
	buf_unsigned(out, time_ns / 1000);
	buf_char(out, '.');
	for (unsigned place = 100; place; place /= 10)
		buf_char(out, (char)('0' + time_ns / place % 10));
}

static void add_name(struct chrome *chrome, const char *name)
{
	chrome->name.size = 0;
	format_name(&chrome->name, name);
	buf_text(&chrome->writer.buf, "\"name\":");
	format_json_string(&chrome->writer.buf, chrome->name.bytes, chrome->name.size);
}

static void event_open(struct chrome *chrome, const char *name, int32_t pid, int32_t tid)
{
	struct buf *out = &chrome->writer.buf;

	buf_text(out, ",\n{");
	add_name(chrome, name);
	buf_text(out, ",\"pid\":");
	buf_signed(out, pid);
	buf_text(out, ",\"tid\":");
	buf_signed(out, tid);
}

/*
 * Perfetto refuses a lone surrogate, and drops the fields after it. So from `start` on, a byte that
 * is not UTF-8 is formatted as it is in a name: the JSON `\udcff` becomes `\\xff`.
 */
static void surrogates_replace(struct buf *out, size_t start)
{
	const char *end = buf_string(out) + out->size, *from = strchr(out->bytes + start, '\\');

	if (!from)
		return;

	char *to = out->bytes + (from - out->bytes);

	while (from < end) {
		if (strncmp(from, "\\udc", strlen("\\udc")) == 0) {
			to = mempcpy(to, "\\\\x", strlen("\\\\x"));
			from += strlen("\\udc");
		} else if (*from == '\\') {
			*to++ = *from++;
		}
		*to++ = *from++;
	}
	out->size = to - out->bytes;
}

static void event_close(struct chrome *chrome, const char *category, const struct event *event)
{
	struct buf *out = &chrome->writer.buf;

	buf_text(out, ",\"cat\":\"");
	buf_text(out, category);
	buf_text(out, "\",\"args\":");

	size_t start = out->size;

	if (event->type == EVENT_SUSPEND)
		buf_text(out, ",\"end\":\"suspended\"");
	json_format_details(out, chrome->options, event);
	surrogates_replace(out, start);
	format_json_exact(out, start);
	json_enclose(out, start);
	buf_char(out, '}');
}

static void add_title(struct chrome *chrome, const char *kind, const struct member *thread,
		      const char *name)
{
	if (!name[0])
		return;
	event_open(chrome, kind, thread->pid, thread->tid);
	buf_text(&chrome->writer.buf, ",\"ph\":\"M\",\"args\":{");
	add_name(chrome, name);
	buf_text(&chrome->writer.buf, "}}");
}

static void add_instant(struct chrome *chrome, const char *category, const char *name,
			const struct event *event)
{
	struct buf *out = &chrome->writer.buf;

	event_open(chrome, name ? name : category, event->pid, event->tid);
	/* A loss may concern any thread. */
	buf_printf(out, ",\"ph\":\"i\",\"s\":\"%c\"", event->type == EVENT_LOST ? 'g' : 't');
	add_microseconds(out, ",\"ts\":", event->time_ns);
	event_close(chrome, category, event);
}

static uint64_t edge_place(struct member *thread, uint64_t time_ns)
{
	return thread->notes[TRACK_EDGE_NS] = MAX(time_ns, thread->notes[TRACK_EDGE_NS] + 1);
}

static void slice_begin(struct chrome *chrome, struct member *thread, const struct event *event)
{
	uint64_t *slice = call_notes(event->call, chrome), since_ns = event_arrival_ns(event);

	slice[SLICE_SINCE_NS] = edge_place(thread, since_ns);
	/* An execve may end under another id, whose track has its own slices from that time. */
	slice[SLICE_TID] = since_ns < thread->notes[TRACK_SUPERSEDED_NS]
				   ? thread->notes[TRACK_FORMER_TID]
				   : (uint32_t)event->tid;
}

static void slice_end(struct chrome *chrome, struct member *thread, const struct event *event)
{
	const struct call *call = event->call;
	const uint64_t *slice = call_notes(event->call, chrome);
	uint64_t since_ns = slice[SLICE_SINCE_NS];
	/* It is as long as the program's time in it, unless the slices inside it reach further. */
	uint64_t until_ns =
		edge_place(thread, event->type == EVENT_EXIT ? call->exit_ns + call->overhead_ns
							     : event->time_ns);
	struct buf *out = &chrome->writer.buf;

	event_open(chrome, decode_name(call), event->pid, (int32_t)slice[SLICE_TID]);
	add_microseconds(out, ",\"ph\":\"X\",\"ts\":", since_ns);
	add_microseconds(out, ",\"dur\":", until_ns - MIN(since_ns, until_ns));
	event_close(chrome, layer_name(call->layer), event);
}

static void chrome_take(struct consumer *self, const struct event *event)
{
	struct chrome *chrome = (struct chrome *)self;
	struct member *thread = roster_take(&chrome->roster, event);
	struct buf *out = &chrome->writer.buf;

	if (thread->is_renamed) {
		add_title(chrome, "process_name", thread, thread->process_name);
		add_title(chrome, "thread_name", thread, thread->name);
	}
	if (event->type == EVENT_SUPERSEDED) {
		thread->notes[TRACK_SUPERSEDED_NS] = event->time_ns;
		thread->notes[TRACK_FORMER_TID] = event->former_tid;
	}
	switch (event->type) {
	case EVENT_START:
		buf_text(out, "[{\"name\":\"strata\",\"pid\":0,\"tid\":0,\"ph\":\"M\"");
		event_close(chrome, "start", event);
		break;
	case EVENT_END:
		buf_text(out, "]\n");
		writer_close(&chrome->writer);
		break;
	case EVENT_ENTER:
	case EVENT_RESUME:
		if (event->type == EVENT_ENTER && event->captured->live_reader)
			decode_gather(&chrome->options->style, event);
		slice_begin(chrome, thread, event);
		break;
	case EVENT_EXIT:
	case EVENT_SUSPEND:
		if (event->call->end == CALL_PASSED)
			add_instant(chrome, layer_name(event->call->layer),
				    decode_name(event->call), event);
		else
			slice_end(chrome, thread, event);
		break;
	case EVENT_SIGNAL:
	case EVENT_STOPPED:
		add_instant(chrome, json_kind(event), signal_name(event->signal), event);
		break;
	case EVENT_STILL_OPEN:
		add_instant(chrome, "open", decode_name(event->call), event);
		break;
	default:
		if (json_kind(event))
			add_instant(chrome, json_kind(event), NULL, event);
	}
	if (out->size >= WRITER_FULL)
		writer_flush(&chrome->writer);
}

static void chrome_flush(struct consumer *self)
{
	writer_flush(&((struct chrome *)self)->writer);
}

struct consumer *chrome_new(const struct output_options *options, int fd)
{
	struct chrome *chrome = xcalloc(1, sizeof *chrome);

	chrome->consumer = (struct consumer){ chrome_take, chrome_flush };
	chrome->options = options;
	chrome->writer = output_writer(options, fd);
	chrome->roster.context = options->context;
	return &chrome->consumer;
}
