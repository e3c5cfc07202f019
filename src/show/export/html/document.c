/*
 * The page is the files of page/, with the data in <script> elements that no browser runs. All data
 * is deflated and then in base64, so no traced byte ever meets the HTML parser. By their class:
 *
 *   run       one JSON object: see add_run
 *   numbers   for a batch of slices, each of enum column in turn, in LEB128
 *   texts     for the same batch, a line for each slice
 *
 * The policy lets only our own script run, by its hash, and forbids every request.
 */
#include "show/export/html/document.h"

#include <stdlib.h>
#include <zlib.h>

#include "core/base/diag.h"
#include "core/event/names.h"
#include "show/format/value/format.h"

/* page_body, page_style, page_script and page_script_hash, each with a NUL after it. */
#include "src/show/export/html/page.inc"

enum { BATCH_SLICES = 1 << 15 };

/* The order is that of newColumns in page/load.js. */
enum column {
	COLUMN_TRACK,
	COLUMN_ROW,
	COLUMN_NAME,
	COLUMN_FAILED,
	COLUMN_SUSPENDED,
	COLUMN_END, /* Since the end of the slice before. */
	COLUMN_DURATION,
	COLUMN_INSIDE,
	COLUMN_SPENT,
	COLUMN_COUNT
};

static void add_base64(struct buf *out, const uint8_t *bytes, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t at = 0; at < size; at += 3) {
		size_t count = MIN(size - at, 3);
		uint32_t group = 0;

		for (size_t i = 0; i < count; i++)
			group |= (uint32_t)bytes[at + i] << (16 - 8 * i);
		for (size_t i = 0; i <= count; i++)
			buf_char(out, digits[group >> (18 - 6 * i) & 63]);
		buf_repeat(out, '=', 3 - count);
	}
}

/* It empties `data`. */
static void block_write(struct writer *writer, const char *class, struct buf *data)
{
	uLongf size = compressBound(data->size);
	uint8_t *packed = xmalloc(size);

	if (compress2(packed, &size, (const Bytef *)data->bytes, data->size, Z_BEST_SPEED) != Z_OK)
		diag_fail("out of memory for the page; try a lower --html-limit");
	buf_printf(&writer->buf, "<script type=\"text/plain\" class=\"%s\">", class);
	add_base64(&writer->buf, packed, size);
	buf_text(&writer->buf, "</script>\n");
	writer_flush(writer);
	free(packed);
	data->size = 0;
}

/* Formatted as for a terminal, so that names read the same in every format. */
static void add_name(struct buf *out, const char *before, const char *name)
{
	struct buf formatted = { 0 };

	format_name(&formatted, name ? name : "");
	buf_text(out, before);
	format_json_string(out, buf_string(&formatted), formatted.size);
	buf_free(&formatted);
}

static void add_number(struct buf *out, const char *before, uint64_t number)
{
	buf_text(out, before);
	buf_unsigned(out, number);
}

/* Each item of the list was followed by a comma. */
static void list_close(struct buf *out)
{
	out->size -= out->bytes[out->size - 1] == ',';
	buf_char(out, ']');
}

static void add_tracks(struct buf *out, const struct document *document)
{
	buf_text(out, ",\"tracks\":[");
	VEC_FOR_EACH (track, &document->tracks) {
		const char *command = track->command ? track->command : "";

		buf_printf(out, "{\"pid\":%d,\"tid\":%d", track->pid, track->tid);
		add_number(out, ",\"start\":", track->start_ns);
		add_number(out, ",\"end\":", MIN(track->end_ns, document->duration_ns));
		add_name(out, ",\"name\":", track->name);
		buf_text(out, ",\"command\":");
		format_json_string(out, command, strlen(command));
		buf_text(out, "},");
	}
	list_close(out);
}

static void add_names(struct buf *out, const struct document *document)
{
	buf_text(out, ",\"layers\":[");
	for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
		buf_printf(out, "\"%s\",", layer_name(layer));
	list_close(out);
	buf_text(out, ",\"names\":[");
	VEC_FOR_EACH (name, &document->names) {
		add_name(out, "{\"name\":", name->text);
		add_name(out, ",\"module\":", name->module);
		if (name->mark)
			add_name(out, ",\"mark\":", name->mark);
		else
			add_number(out, ",\"layer\":", name->layer);
		add_number(out, ",\"calls\":", name->calls);
		add_number(out, ",\"errors\":", name->errors);
		add_number(out, ",\"total\":", name->total_ns);
		add_number(out, ",\"self\":", name->self_ns);
		add_number(out, ",\"longest\":", name->longest_ns);
		buf_text(out, "},");
	}
	list_close(out);
}

/* A node is [parent, frame, layer or -1, calls, errors, self, total, samples]. */
static void add_tree(struct buf *out, const struct tree *tree)
{
	buf_text(out, ",\"frames\":[");
	VEC_FOR_EACH (frame, &tree->frames) {
		add_name(out, "", frame->name);
		buf_char(out, ',');
	}
	list_close(out);
	buf_text(out, ",\"tree\":[");
	VEC_FOR_EACH (node, &tree->nodes)
		buf_printf(out, "[%u,%u,%d,%ju,%ju,%ju,%ju,%ju],", node->parent, node->frame,
			   node->is_traced ? (int)node->layer : -1, (uintmax_t)node->calls,
			   (uintmax_t)node->errors, (uintmax_t)node->self_ns,
			   (uintmax_t)node->total_ns, (uintmax_t)node->samples);
	list_close(out);
}

static void add_run(struct buf *out, const struct document *document)
{
	const struct slices *slices = &document->slices;

	add_number(out, "{\"wall_ms\":", document->wall_ns / 1000000);
	add_number(out, ",\"duration\":", document->duration_ns);
	add_number(out, ",\"slices\":", slices->kept.count);
	add_number(out, ",\"batch\":", BATCH_SLICES);
	if (slices->kept.count < slices->offered) {
		add_number(out, ",\"thinning\":{\"offered\":", slices->offered);
		add_number(out, ",\"quota\":", slices->quota);
		add_number(out, ",\"failed_quota\":", slices->quota * FAILED_QUOTA_FACTOR);
		add_number(out, ",\"slow\":", slices->slow_ns);
		buf_char(out, '}');
	}
	add_tracks(out, document);
	add_names(out, document);
	add_tree(out, document->tree);
	buf_char(out, '}');
}

static void add_numbers(struct buf *out, const struct slice *slices, size_t first, size_t last)
{
	struct buf columns[COLUMN_COUNT] = { 0 };

	for (size_t i = first; i < last; i++) {
		const struct slice *slice = &slices[i];

		buf_varint(&columns[COLUMN_TRACK], slice->track);
		buf_varint(&columns[COLUMN_ROW], slice->row);
		buf_varint(&columns[COLUMN_NAME], slice->name);
		buf_varint(&columns[COLUMN_FAILED], slice->is_failed);
		buf_varint(&columns[COLUMN_SUSPENDED], slice->is_suspended);
		buf_varint(&columns[COLUMN_END], slice->end_ns - (i ? slices[i - 1].end_ns : 0));
		buf_varint(&columns[COLUMN_DURATION], slice->duration_ns);
		buf_varint(&columns[COLUMN_INSIDE], slice->inside_ns);
		buf_varint(&columns[COLUMN_SPENT], slice->spent_ns);
	}
	for (enum column column = 0; column < COLUMN_COUNT; column++) {
		buf_add(out, columns[column].bytes, columns[column].size);
		buf_free(&columns[column]);
	}
}

static void data_write(const struct document *document, struct writer *writer)
{
	const struct slices *slices = &document->slices;
	const char *text = slices->texts.bytes;
	struct buf data = { 0 };

	add_run(&data, document);
	block_write(writer, "run", &data);
	for (size_t first = 0; first < slices->kept.count; first += BATCH_SLICES) {
		size_t last = MIN(first + BATCH_SLICES, slices->kept.count);

		add_numbers(&data, slices->kept.items, first, last);
		block_write(writer, "numbers", &data);
		for (size_t i = first; i < last; i++) {
			buf_add(&data, text, slices->kept.items[i].text_size);
			buf_char(&data, '\n');
			text += slices->kept.items[i].text_size;
		}
		block_write(writer, "texts", &data);
	}
	buf_free(&data);
}

void document_write(const struct document *document, struct writer *writer)
{
	struct buf *out = &writer->buf;

	buf_text(out, "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
		      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		      "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; "
		      "style-src 'unsafe-inline'; script-src 'sha256-");
	add_base64(out, page_script_hash, sizeof page_script_hash - 1);
	buf_text(out, "'\">\n<meta name=\"viewport\" content=\"width=device-width\">\n"
		      "<title>strata</title>\n");
	buf_printf(out, "<style>\n%s</style>\n%s", page_style, page_body);
	/*
	 * A module runs when all has been parsed. Coming first, it can tell that the file is cut.
	 */
	buf_printf(out, "<script type=\"module\">%s</script>\n", page_script);
	data_write(document, writer);
	buf_text(out, "<div id=\"end\"></div>\n</html>\n");
}

void document_free(struct document *document)
{
	VEC_FOR_EACH (track, &document->tracks) {
		free(track->name);
		free(track->command);
	}
	VEC_FOR_EACH (name, &document->names) {
		free(name->text);
		free(name->module);
	}
	free(document->tracks.items);
	free(document->names.items);
	slices_free(&document->slices);
	tree_free(document->tree);
}
