#include "show/format/frames.h"

#include "core/event/stack.h"
#include "show/format/value/format.h"

/* False if no stack was captured. */
static bool stack_of(struct captured *captured, struct stack_reader *reader)
{
	struct view stack = captured_attribute(captured, AT_ENTRY, ATTRIBUTE_STACK, 0);

	*reader = stack_read(stack.bytes, stack.size);
	if (stack.error && !stack.size)
		reader->cut = strerror(stack.error);
	return stack.size || stack.error != NOT_CAPTURED;
}

/* Frame `index`, unless it is past a `limit` that is not 0. */
static bool frame_next(struct stack_reader *reader, struct stack_frame *frame, uint32_t index,
		       uint32_t limit)
{
	if (!stack_next(reader, frame))
		return false;
	if (!limit || index < limit)
		return true;
	reader->cut = "too many stack frames";
	return false;
}

static void frame_format(struct buf *out, const struct stack_frame *frame)
{
	buf_text(out, " > ");
	format_name(out, frame->module);
	buf_char(out, '(');
	format_name(out, frame->symbol);
	if (frame->symbol[0] && !frame->is_inlined)
		buf_printf(out, "+0x%jx", (uintmax_t)frame->offset);
	buf_printf(out, ") [0x%jx]", (uintmax_t)frame->address);
	if (frame->file[0]) {
		buf_char(out, ' ');
		format_name(out, frame->file);
		buf_printf(out, ":%u", frame->line);
	}
	buf_text(out, frame->is_inlined ? " (inlined)\n" : "\n");
}

typedef void stack_writer(struct buf *out, struct stack_reader reader, uint32_t limit);

/* A loop shows the same few stacks again and again, so their texts are kept, by their size. */
static void stack_write(struct buf *out, struct captured *captured, uint32_t limit,
			stack_writer *write)
{
	enum { KEPT_COUNT = 61 };
	static struct kept_text {
		stack_writer *write;
		uint32_t limit;
		struct buf stack, text;
	} all_kept[KEPT_COUNT];
	struct stack_reader reader;

	if (!stack_of(captured, &reader))
		return;
	if (!reader.in.left) {
		write(out, reader, limit);
		return;
	}

	struct kept_text *kept = &all_kept[reader.in.left % KEPT_COUNT];

	if (kept->write != write || kept->limit != limit || kept->stack.size != reader.in.left ||
	    memcmp(kept->stack.bytes, reader.in.next, reader.in.left) != 0) {
		kept->write = write;
		kept->limit = limit;
		kept->stack.size = kept->text.size = 0;
		buf_add(&kept->stack, reader.in.next, reader.in.left);
		write(&kept->text, reader, limit);
	}
	buf_add(out, kept->text.bytes, kept->text.size);
}

static void frames_read_text(struct buf *out, struct stack_reader reader, uint32_t limit)
{
	struct stack_frame frame;

	for (uint32_t i = 0; frame_next(&reader, &frame, i, limit); i++)
		frame_format(out, &frame);
	if (reader.cut) {
		buf_text(out, " > <stack cut short: ");
		format_name(out, reader.cut);
		buf_text(out, ">\n");
	}
}

void frames_format(struct buf *out, struct captured *captured, uint32_t limit)
{
	stack_write(out, captured, limit, frames_read_text);
}

static void add_if_known(struct buf *out, const char *key, const char *value)
{
	if (!value || !value[0])
		return;
	buf_text(out, key);
	format_json_string(out, value, strlen(value));
}

void frame_format_json(struct buf *out, const struct stack_frame *frame)
{
	buf_printf(out, "{\"address\":\"0x%jx\"", (uintmax_t)frame->address);
	add_if_known(out, ",\"module\":", frame->module);
	add_if_known(out, ",\"symbol\":", frame->symbol);
	if (frame->is_inlined)
		buf_text(out, ",\"inlined\":true");
	else if (frame->symbol[0])
		buf_printf(out, ",\"offset\":%ju", (uintmax_t)frame->offset);
	add_if_known(out, ",\"file\":", frame->file);
	if (frame->file[0])
		buf_printf(out, ",\"line\":%u", frame->line);
	buf_char(out, '}');
}

void frames_read_json(struct buf *out, struct stack_reader reader, uint32_t limit)
{
	struct stack_frame frame;

	buf_text(out, ",\"stack\":[");
	for (uint32_t i = 0; frame_next(&reader, &frame, i, limit); i++) {
		if (i)
			buf_char(out, ',');
		frame_format_json(out, &frame);
	}
	buf_char(out, ']');
	add_if_known(out, ",\"stack_cut\":", reader.cut);
}

void frames_format_json(struct buf *out, struct captured *captured, uint32_t limit)
{
	stack_write(out, captured, limit, frames_read_json);
}
