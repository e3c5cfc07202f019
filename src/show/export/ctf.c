/*
 * The folder has `metadata`, which declares the classes of events, and streams of packets. A class
 * is a name with one shape of fields. It is declared when first met, and written before any packet
 * that uses it, so the folder can be read at any time.
 *
 * Time never goes back within a stream. An entry that a filter held back therefore goes to the
 * first stream that is not yet past its time, and readers merge them.
 */
#include "show/export/ctf.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/diag.h"
#include "core/base/intern.h"
#include "core/base/text.h"
#include "core/base/writer.h"
#include "core/event/names.h"
#include "show/decode/decode.h"
#include "show/export/ctf_fields.h"
#include "show/export/roster.h"
#include "show/format/context.h"
#include "show/format/json.h"
#include "show/format/value/format.h"

#define METADATA "metadata"
#define STREAM_PREFIX "strata_"
#define PACKET_MAGIC UINT32_C(0xc1fc1fc1)

enum { STREAMS_MAX = 256 };

static const char preamble[] =
	"/* CTF 1.8 */\n"
	"typealias integer { size = 32; align = 8; signed = true; } := int32;\n"
	"typealias integer { size = 32; align = 8; signed = false; } := uint32;\n"
	"typealias integer { size = 64; align = 8; signed = true; } := int64;\n"
	"typealias integer { size = 64; align = 8; signed = false; } := uint64;\n"
	"typealias floating_point { exp_dig = 11; mant_dig = 53; align = 8; } := real;\n"
	"trace {\n"
	"\tmajor = 1; minor = 8; byte_order = le;\n"
	"\tpacket.header := struct { uint32 magic; uint32 stream_instance_id; };\n"
	"};\n"
	"env { tracer_name = \"strata\"; };\n"
	"clock { name = monotonic; freq = 1000000000; absolute = true; offset_s = %ju; offset = "
	"%ju; };\n"
	"typealias integer { size = 64; align = 8; map = clock.monotonic.value; } := time;\n"
	"stream {\n"
	"\tpacket.context := struct {\n"
	"\t\ttime timestamp_begin; time timestamp_end; uint64 content_size; uint64 packet_size;\n"
	"\t};\n"
	"\tevent.header := struct { uint32 id; time timestamp; };\n"
	"\tevent.context := struct { int32 _vpid; int32 _vtid; string _procname; };\n"
	"};\n";

struct packet_head {
	uint32_t magic, stream;
	uint64_t begin_ns, end_ns, content_bits, packet_bits;
};

struct stream {
	struct writer writer; /* It holds the open packet, which starts with room for `head`. */
	struct packet_head head;
};

struct ctf {
	struct consumer consumer;
	const struct output_options *options;
	int folder;
	struct writer metadata;
	VEC(struct stream) streams;
	struct roster roster;
	struct intern classes;
	struct buf json, class, values; /* Of the event at hand. */
	uint64_t late_entries;          /* Those for which no stream was early enough. */
};

static struct writer file_create(struct ctf *ctf, const char *name)
{
	int fd = openat(ctf->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			PRIVATE_FILE_MODE);
	struct writer writer = output_writer(ctf->options, fd);

	if (fd < 0)
		writer_fail(&writer, errno);
	return writer;
}

static struct stream *stream_add(struct ctf *ctf)
{
	uint32_t number = ctf->streams.count;
	char name[32];

	snprintf(name, sizeof name, STREAM_PREFIX "%u", number);
	VEC_PUSH(&ctf->streams, (struct stream){ file_create(ctf, name),
						 { .magic = PACKET_MAGIC, .stream = number } });
	return &ctf->streams.items[number];
}

static struct stream *stream_for(struct ctf *ctf, uint64_t time_ns)
{
	VEC_FOR_EACH (stream, &ctf->streams)
		if (stream->head.end_ns <= time_ns)
			return stream;
	if (ctf->streams.count < STREAMS_MAX)
		return stream_add(ctf);
	ctf->late_entries++;
	return &ctf->streams.items[STREAMS_MAX - 1];
}

static void packet_write(struct ctf *ctf, struct stream *stream)
{
	struct buf *packet = &stream->writer.buf;

	if (!packet->size)
		return;
	stream->head.content_bits = stream->head.packet_bits = 8 * (uint64_t)packet->size;
	memcpy(packet->bytes, &stream->head, sizeof stream->head);
	writer_flush(&ctf->metadata);
	writer_flush(&stream->writer);
}

/* The id of the class that is being formatted in ctf->class. */
static uint32_t class_declare(struct ctf *ctf)
{
	size_t known = ctf->classes.texts.count;
	uint32_t id = intern_add(&ctf->classes, ctf->class.bytes, ctf->class.size);

	if (id == known)
		buf_printf(&ctf->metadata.buf, "event { id = %u; %s; };\n", id,
			   buf_string(&ctf->class));
	return id;
}

static void event_write(struct ctf *ctf, const struct member *thread, uint64_t time_ns)
{
	struct stream *stream = stream_for(ctf, time_ns);
	struct buf *packet = &stream->writer.buf;

	stream->head.end_ns = MAX(time_ns, stream->head.end_ns);
	if (!packet->size) {
		buf_repeat(packet, 0, sizeof stream->head);
		stream->head.begin_ns = stream->head.end_ns;
	}
	buf_add(packet, &(uint32_t){ class_declare(ctf) }, sizeof(uint32_t));
	buf_add(packet, &stream->head.end_ns, sizeof stream->head.end_ns);
	buf_add(packet, &thread->pid, sizeof thread->pid);
	buf_add(packet, &thread->tid, sizeof thread->tid);
	format_name(packet, thread->name);
	buf_char(packet, '\0');
	buf_add(packet, buf_string(&ctf->values), ctf->values.size);
	if (packet->size >= WRITER_FULL)
		packet_write(ctf, stream);
}

/* As in LTTng, a system call is named in its event's name, and a function in a field. */
static void call_format(struct ctf *ctf, const struct event *event)
{
	static const char *const edges[] = { [EVENT_ENTER] = "_entry",
					     [EVENT_EXIT] = "_exit",
					     [EVENT_SUSPEND] = "_suspend",
					     [EVENT_RESUME] = "_resume" };
	const struct call *call = event->call;

	buf_text(&ctf->class, layer_name(call->layer));
	if (!call->symbol || !call->symbol->is_point)
		buf_text(&ctf->class, edges[event->type]);
	if (call->symbol) {
		json_format_callee(&ctf->json, call);
	} else {
		buf_char(&ctf->class, '_');
		buf_text(&ctf->class, decode_name(call));
	}
	if (event->type == EVENT_EXIT) {
		buf_text(&ctf->json, ",\"dur\":");
		buf_unsigned(&ctf->json, call->exit_ns - call->entry_ns);
	}
}

static void event_add(struct ctf *ctf, const struct member *thread, const struct event *event)
{
	bool is_of_call = event->type >= EVENT_ENTER && event->type <= EVENT_RESUME;

	if (!is_of_call && !json_kind(event))
		return;
	ctf->json.size = ctf->class.size = ctf->values.size = 0;
	buf_text(&ctf->class, "name = \"");
	if (is_of_call)
		call_format(ctf, event);
	else
		buf_text(&ctf->class, json_kind(event));
	if (event->type == EVENT_SIGNAL || event->type == EVENT_STOPPED)
		json_format_signal(&ctf->json, ",\"name\":", event->signal);
	json_format_details(&ctf->json, ctf->options, event);
	json_enclose(&ctf->json, 0);
	buf_text(&ctf->class, "\"; fields := ");
	ctf_fields_add(&ctf->class, &ctf->values, buf_string(&ctf->json));
	event_write(ctf, thread,
		    event->type == EVENT_ENTER ? event->call->entry_ns : event->time_ns);
}

static void ctf_flush(struct consumer *self)
{
	struct ctf *ctf = (struct ctf *)self;

	VEC_FOR_EACH (stream, &ctf->streams)
		packet_write(ctf, stream);
}

static void ctf_end(struct ctf *ctf)
{
	ctf_flush(&ctf->consumer);
	VEC_FOR_EACH (stream, &ctf->streams)
		writer_close(&stream->writer);
	writer_close(&ctf->metadata);
	close(ctf->folder);
	if (ctf->late_entries)
		diag_warn("%ju entries that a filter held back have too late a time; "
			  "take it from the `dur` of their exits",
			  (uintmax_t)ctf->late_entries);
}

static void ctf_take(struct consumer *self, const struct event *event)
{
	struct ctf *ctf = (struct ctf *)self;
	const struct member *thread = roster_take(&ctf->roster, event);

	switch (event->type) {
	case EVENT_START:
		ctf->metadata = file_create(ctf, METADATA);
		buf_printf(&ctf->metadata.buf, preamble,
			   (uintmax_t)(event->start.wall_ns / NS_PER_S),
			   (uintmax_t)(event->start.wall_ns % NS_PER_S));
		stream_add(ctf);
		break;
	case EVENT_END:
		ctf_end(ctf);
		break;
	case EVENT_ENTER:
		if (event->captured->live_reader)
			decode_gather(&ctf->options->style, event);
		if (!event->call->symbol || !event->call->symbol->is_point)
			event_add(ctf, thread, event);
		break;
	default:
		event_add(ctf, thread, event);
	}
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static bool is_stream_name(const char *name)
{
	if (!starts_with(name, STREAM_PREFIX))
		return false;
	name += strlen(STREAM_PREFIX);
	return *name && !name[strspn(name, "0123456789")];
}

/* A reader would take any other file for a stream. */
static void folder_clear(int folder, const char *path)
{
	struct dirent **entries;
	int count = scandir(path, &entries, is_visible, NULL);
	bool was_ours = faccessat(folder, STREAM_PREFIX "0", F_OK, 0) == 0;

	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		if (!was_ours || (strcmp(name, METADATA) != 0 && !is_stream_name(name)))
			diag_fail(
				"%s holds %s, which is no part of a trace by strata; name a new or "
				"empty folder",
				path, name);
	}
	for (int i = 0; i < count; i++) {
		if (unlinkat(folder, entries[i]->d_name, 0) != 0)
			diag_fail("cannot replace the trace in %s: %s; name a new folder", path,
				  strerror(errno));
		free(entries[i]);
	}
	if (count >= 0)
		free(entries);
}

struct consumer *ctf_new(const struct output_options *options, int folder)
{
	folder_clear(folder, options->path);

	struct ctf *ctf = xcalloc(1, sizeof *ctf);

	ctf->consumer = (struct consumer){ ctf_take, ctf_flush };
	ctf->options = options;
	ctf->folder = folder;
	ctf->roster.context = options->context;
	return &ctf->consumer;
}
