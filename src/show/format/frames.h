/*
 * The stack in an event's captured data, formatted. A stack that was never captured adds nothing.
 */
#ifndef STRATA_FORMAT_FRAMES_H
#define STRATA_FORMAT_FRAMES_H

#include "core/base/buf.h"
#include "core/event/captured.h"
#include "core/event/stack.h"

/* A line for each frame, as strace -k prints it. */
void frames_format(struct buf *out, struct captured *captured, uint32_t limit);

/* `,"stack":[...]` */
void frames_format_json(struct buf *out, struct captured *captured, uint32_t limit);
void frames_read_json(struct buf *out, struct stack_reader reader, uint32_t limit);

/* One frame's object. */
void frame_format_json(struct buf *out, const struct stack_frame *frame);

#endif
