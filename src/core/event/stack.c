#include "core/event/stack.h"

#include <stdio.h>

#include "core/base/path.h"

enum tag { TAG_FRAME = 1, TAG_INLINED, TAG_CUT };

static void add_string(struct buf *stack, const char *text)
{
	buf_add(stack, text, strlen(text) + 1);
}

const char *stack_frame_name(const struct stack_frame *frame, char room[STACK_NAME_SIZE])
{
	if (frame->symbol[0])
		return frame->symbol;
	snprintf(room, STACK_NAME_SIZE, "%s%s0x%jx", path_name(frame->module),
		 frame->module[0] ? "+" : "", (uintmax_t)(frame->address - frame->offset));
	return room;
}

void stack_add_frame(struct buf *stack, const struct stack_frame *frame)
{
	buf_varint(stack, frame->is_inlined ? TAG_INLINED : TAG_FRAME);
	buf_varint(stack, frame->address);
	buf_varint(stack, frame->offset);
	buf_varint(stack, frame->line);
	add_string(stack, frame->module);
	add_string(stack, frame->symbol);
	add_string(stack, frame->file);
}

void stack_add_cut(struct buf *stack, const char *reason)
{
	buf_varint(stack, TAG_CUT);
	add_string(stack, reason);
}

static bool take_frame(struct cursor *in, struct stack_frame *frame)
{
	uint64_t line;

	if (!cursor_varint(in, &frame->address) || !cursor_varint(in, &frame->offset) ||
	    !cursor_varint(in, &line) || line > UINT32_MAX)
		return false;
	frame->line = line;
	return cursor_string(in, &frame->module) && cursor_string(in, &frame->symbol) &&
	       cursor_string(in, &frame->file);
}

bool stack_next(struct stack_reader *reader, struct stack_frame *frame)
{
	uint64_t tag;

	if (!cursor_uint(&reader->in, 1, &tag))
		return false;
	frame->is_inlined = tag == TAG_INLINED;
	if ((tag == TAG_FRAME || tag == TAG_INLINED) && take_frame(&reader->in, frame))
		return true;
	if (tag != TAG_CUT || !cursor_string(&reader->in, &reader->cut))
		reader->cut = "the recorded stack is damaged";
	reader->in.left = 0;
	return false;
}
