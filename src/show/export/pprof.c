/*
 * pprof's profile.proto, gzipped. Each node that has calls or time of its own is a sample. Frame N
 * is both function and location N + 1, and its name and module are two strings after the fixed
 * ones. The fields of a message may come in any order, so nothing has to be held back.
 */
#include <errno.h>
#include <zlib.h>

#include "core/event/names.h"
#include "show/export/profile.h"
#include "show/format/value/format.h"

/* The numbers of the fields. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_TIME_NANOS = 9,
	PROFILE_DURATION_NANOS,
};
enum { VALUE_TYPE = 1, VALUE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_STRING };
enum { MAPPING_ID = 1, MAPPING_HAS_FUNCTIONS = 7 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1 };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };

enum { WIRE_VARINT = 0, WIRE_BYTES = 2 };
enum { THE_MAPPING = 1 };
enum { GZIP_WINDOW_BITS = MAX_WBITS + 16, GZIP_MEMORY_LEVEL = 8 };

enum string {
	STRING_CALLS = 1,
	STRING_ERRORS,
	STRING_COUNT,
	STRING_TIME,
	STRING_NANOSECONDS,
	STRING_PROCESS,
	STRING_THREAD,
	STRING_LAYER,
	STRING_SAMPLES,
	STRING_FIRST_LAYER,
	STRING_FIRST_FRAME = STRING_FIRST_LAYER + LAYER_COUNT,
};

static const char *const fixed_strings[STRING_FIRST_LAYER] = {
	"",        "calls",  "errors", "count",   "time", "nanoseconds",
	"process", "thread", "layer",  "samples",
};

struct pprof {
	const struct tree *tree;
	struct writer *writer;
	z_stream zip;
	struct buf out, message, part; /* Each is built to go into the one before. */
};

static void add_number(struct buf *out, unsigned field, uint64_t value)
{
	buf_varint(out, field << 3 | WIRE_VARINT);
	buf_varint(out, value);
}

/* Empties `contents`. */
static void add_bytes(struct buf *out, unsigned field, struct buf *contents)
{
	buf_varint(out, field << 3 | WIRE_BYTES);
	buf_varint(out, contents->size);
	buf_add(out, buf_string(contents), contents->size);
	contents->size = 0;
}

static void zip_out(struct pprof *pprof, int flush)
{
	struct buf *zipped = &pprof->writer->buf;

	pprof->zip.next_in = (Bytef *)pprof->out.bytes;
	pprof->zip.avail_in = pprof->out.size;
	do {
		pprof->zip.next_out = (Bytef *)buf_room(zipped, WRITER_FULL);
		pprof->zip.avail_out = WRITER_FULL;
		deflate(&pprof->zip, flush);
		zipped->size += WRITER_FULL - pprof->zip.avail_out;
		writer_flush(pprof->writer);
	} while (!pprof->zip.avail_out);
	pprof->out.size = 0;
}

static void message_end(struct pprof *pprof, unsigned field)
{
	add_bytes(&pprof->out, field, &pprof->message);
	if (pprof->out.size >= WRITER_FULL)
		zip_out(pprof, Z_NO_FLUSH);
}

static void add_string(struct pprof *pprof, const char *text)
{
	format_name(&pprof->message, text);
	message_end(pprof, PROFILE_STRING);
}

static void add_sample_type(struct pprof *pprof, enum string type, enum string unit)
{
	add_number(&pprof->message, VALUE_TYPE, type);
	add_number(&pprof->message, VALUE_UNIT, unit);
	message_end(pprof, PROFILE_SAMPLE_TYPE);
}

static void add_head(struct pprof *pprof, const struct profile *profile)
{
	for (size_t i = 0; i < ARRAY_LENGTH(fixed_strings); i++)
		add_string(pprof, fixed_strings[i]);
	for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
		add_string(pprof, layer_name(layer));
	add_sample_type(pprof, STRING_CALLS, STRING_COUNT);
	add_sample_type(pprof, STRING_ERRORS, STRING_COUNT);
	if (pprof->tree->has_samples)
		add_sample_type(pprof, STRING_SAMPLES, STRING_COUNT);
	add_sample_type(pprof, STRING_TIME, STRING_NANOSECONDS); /* The last is the default. */
	add_number(&pprof->out, PROFILE_TIME_NANOS, profile->wall_ns);
	add_number(&pprof->out, PROFILE_DURATION_NANOS, profile->length_ns);

	/* Without this, pprof looks for a binary to take names from. */
	add_number(&pprof->message, MAPPING_ID, THE_MAPPING);
	add_number(&pprof->message, MAPPING_HAS_FUNCTIONS, true);
	message_end(pprof, PROFILE_MAPPING);
}

static uint64_t string_of(uint32_t frame)
{
	return STRING_FIRST_FRAME + 2 * (uint64_t)frame;
}

static void add_frame(struct pprof *pprof, uint32_t frame)
{
	add_string(pprof, pprof->tree->frames.items[frame].name);
	add_string(pprof, pprof->tree->frames.items[frame].module);

	add_number(&pprof->message, FUNCTION_ID, frame + 1);
	add_number(&pprof->message, FUNCTION_NAME, string_of(frame));
	add_number(&pprof->message, FUNCTION_FILE, string_of(frame) + 1);
	message_end(pprof, PROFILE_FUNCTION);

	add_number(&pprof->message, LOCATION_ID, frame + 1);
	add_number(&pprof->message, LOCATION_MAPPING, THE_MAPPING);
	add_number(&pprof->part, LINE_FUNCTION, frame + 1);
	add_bytes(&pprof->message, LOCATION_LINE, &pprof->part);
	message_end(pprof, PROFILE_LOCATION);
}

static void add_label(struct pprof *pprof, enum string key, uint64_t string)
{
	add_number(&pprof->part, LABEL_KEY, key);
	add_number(&pprof->part, LABEL_STRING, string);
	add_bytes(&pprof->message, SAMPLE_LABEL, &pprof->part);
}

static void add_sample(struct pprof *pprof, const struct tree_node *leaf)
{
	const struct tree_node *nodes = pprof->tree->nodes.items, *node = leaf;

	for (; node->depth > DEPTH_OF_THREAD; node = &nodes[node->parent])
		buf_varint(&pprof->part, node->frame + 1);
	add_bytes(&pprof->message, SAMPLE_LOCATIONS, &pprof->part);
	add_number(&pprof->message, SAMPLE_VALUE, leaf->calls);
	add_number(&pprof->message, SAMPLE_VALUE, leaf->errors);
	if (pprof->tree->has_samples)
		add_number(&pprof->message, SAMPLE_VALUE, leaf->samples);
	add_number(&pprof->message, SAMPLE_VALUE, leaf->self_ns);
	add_label(pprof, STRING_THREAD, string_of(node->frame));
	add_label(pprof, STRING_PROCESS, string_of(nodes[node->parent].frame));
	if (leaf->is_traced || leaf->samples)
		add_label(pprof, STRING_LAYER,
			  STRING_FIRST_LAYER + (leaf->is_traced ? leaf->layer : LAYER_SAMPLE));
	message_end(pprof, PROFILE_SAMPLE);
}

static void pprof_write(struct profile *profile)
{
	struct pprof pprof = { .tree = profile->tree, .writer = &profile->writer };

	if (deflateInit2(&pprof.zip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
			 GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) {
		writer_fail(pprof.writer, ENOMEM);
		return;
	}
	add_head(&pprof, profile);
	for (uint32_t frame = 0; frame < pprof.tree->frames.count; frame++)
		add_frame(&pprof, frame);
	VEC_FOR_EACH (node, &pprof.tree->nodes)
		if (node->calls || node->samples || node->self_ns)
			add_sample(&pprof, node);
	zip_out(&pprof, Z_FINISH);
	deflateEnd(&pprof.zip);
	buf_free(&pprof.out);
	buf_free(&pprof.message);
	buf_free(&pprof.part);
}

struct consumer *pprof_new(const struct output_options *options, int fd)
{
	return profile_new(options, fd, pprof_write);
}
