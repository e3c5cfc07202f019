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

void frames_format(struct buf *out, struct captured *captured, uint32_t limit)
{
	struct stack_reader reader;
	struct stack_frame frame;

	if (!stack_of(captured, &reader))
		return;
	for (uint32_t i = 0; frame_next(&reader, &frame, i, limit); i++)
		frame_format(out, &frame);
	if (reader.cut) {
		buf_text(out, " > <stack cut short: ");
		format_name(out, reader.cut);
		buf_text(out, ">\n");
	}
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
	struct stack_reader reader;

	if (stack_of(captured, &reader))
		frames_read_json(out, reader, limit);
}
