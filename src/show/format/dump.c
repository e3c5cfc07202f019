#include "show/format/dump.h"

#include "show/format/value/format.h"

enum { ROW_BYTES = 16, OFFSET_DIGITS_MIN = 5 };

struct dump {
	struct payload_reader reader;
	struct buf *out;
	size_t start;
};

static void row_format(struct buf *out, const uint8_t *bytes, size_t count)
{
	static const char digits[] = "0123456789abcdef";

	for (size_t i = 0; i < ROW_BYTES; i++) {
		buf_repeat(out, ' ', i % (ROW_BYTES / 2) ? 1 : 2);
		buf_char(out, i < count ? digits[bytes[i] >> 4] : ' ');
		buf_char(out, i < count ? digits[bytes[i] & 0xf] : ' ');
	}
	buf_text(out, "  ");
	for (size_t i = 0; i < count; i++)
		buf_char(out, bytes[i] >= ' ' && bytes[i] <= '~' ? bytes[i] : '.');
	buf_repeat(out, ' ', ROW_BYTES - count);
	buf_text(out, " |\n");
}

static void text_buffer(struct payload_reader *self, const struct payload_buffer *buffer)
{
	struct buf *out = ((struct dump *)self)->out;
	const struct view *data = &buffer->data;
	int width = OFFSET_DIGITS_MIN;

	if (buffer->is_vectored)
		buf_printf(out, " * %ju bytes in buffer %ju\n", (uintmax_t)buffer->size,
			   (uintmax_t)buffer->index);
	while (data->size > UINT64_C(1) << 4 * width)
		width++;
	for (size_t offset = 0; offset < data->size; offset += ROW_BYTES) {
		buf_printf(out, " | %0*zx", width, offset);
		row_format(out, data->bytes + offset, MIN(ROW_BYTES, data->size - offset));
	}
	/* A buffer that can't be read at all is plain from the call's own line. */
	if (data->error == NOT_CAPTURED || (data->error && data->size))
		buf_printf(out, " | <%ju bytes %s>\n", (uintmax_t)(buffer->size - data->size),
			   data->error == NOT_CAPTURED ? "were not captured" : "could not be read");
}

static void text_message(struct payload_reader *self, uint64_t index, uint64_t buffer_count)
{
	buf_printf(((struct dump *)self)->out, " = %ju buffers in vector %ju\n",
		   (uintmax_t)buffer_count, (uintmax_t)index);
}

void dump_format(struct buf *out, const struct dumps *dumps, struct call *call)
{
	payload_read(dumps, call, &(struct dump){ { text_message, text_buffer }, out, 0 }.reader);
}

static void json_buffer(struct payload_reader *self, const struct payload_buffer *buffer)
{
	struct dump *dump = (struct dump *)self;
	bool is_cut = buffer->data.error;

	buf_text(dump->out, dump->out->size == dump->start ? ",\"dump\":[" : ",");
	buf_text(dump->out, is_cut ? "{\"cut\":" : "");
	format_json_string(dump->out, buffer->data.bytes, buffer->data.size);
	buf_text(dump->out, is_cut ? "}" : "");
}

void dump_format_json(struct buf *out, const struct dumps *dumps, struct call *call)
{
	struct dump dump = { { NULL, json_buffer }, out, out->size };

	payload_read(dumps, call, &dump.reader);
	if (out->size > dump.start)
		buf_char(out, ']');
}
