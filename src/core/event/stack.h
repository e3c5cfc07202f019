/*
 * The bytes of an ATTRIBUTE_STACK: frames from the innermost outward, each complete in itself, and
 * then the reason if the walk was cut short. Numbers are LEB128, and strings end in a NUL.
 *
 *     frame:  1 (2 if inlined), address, offset, line, module, symbol, file
 *     cut:    3, reason
 *
 * Saved files hold these bytes, so a reader trusts none of them, and the strings are untrusted
 * text.
 */
#ifndef STRATA_EVENT_STACK_H
#define STRATA_EVENT_STACK_H

#include <stdbool.h>
#include <stdint.h>

#include "core/base/buf.h"
#include "core/base/cursor.h"

/* No string is NULL; what is unknown is "" or 0. strace prints MODULE(SYMBOL+OFFSET) [ADDRESS]. */
struct stack_frame {
	const char *module; /* A path, or "[vdso]". */
	const char *symbol; /* Demangled. */
	uint64_t offset;    /* From the function's start, named or not; 0 in an inlined frame. */
	uint64_t address;   /* An offset in the module's file; without a module, the address. */
	const char *file;
	uint32_t line;
	bool is_inlined; /* Its code is part of the next frame's function. */
};

enum { STACK_NAME_SIZE = 320 };

/* Its function's name: the symbol, or else module+0xOFFSET, which is put in `room`. */
const char *stack_frame_name(const struct stack_frame *frame, char room[STACK_NAME_SIZE]);

void stack_add_frame(struct buf *stack, const struct stack_frame *frame);

/* Ends a stack whose outermost frame was not reached. */
void stack_add_cut(struct buf *stack, const char *reason);

struct stack_reader {
	struct cursor in;
	const char *cut; /* After the last frame: why there are no more, or NULL if that was all. */
};

static inline struct stack_reader stack_read(const uint8_t *bytes, size_t size)
{
	return (struct stack_reader){ .in = { bytes, size } };
}

/* False after the last frame, or at damage, which is a cut too. Strings point into the bytes. */
bool stack_next(struct stack_reader *reader, struct stack_frame *frame);

#endif
