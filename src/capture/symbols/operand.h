/* One operand of a USDT note, in the machine's assembler syntax, on its way to being a location. */
#ifndef STRATA_SYMBOLS_OPERAND_H
#define STRATA_SYMBOLS_OPERAND_H

#include <string.h>

#include "capture/symbols/parts.h"
#include "core/base/buf.h"
#include "core/base/text.h"

/* What the operands of one probe share. */
struct operand_slots {
	struct slot_loans loans;
	uint32_t used; /* A bit for each slot that an operand has named or borrowed. */
};

struct operand {
	struct image *image;
	uint64_t probe_address;
	const char *next;
	struct buf *out;
	struct operand_slots *slots;
	bool has_symbol;
};

static inline bool operand_take(struct operand *operand, const char *text)
{
	bool is_there = starts_with(operand->next, text);

	operand->next += is_there ? strlen(text) : 0;
	return is_there;
}

/* A comma, and the space that may follow it. */
static inline bool operand_take_comma(struct operand *operand)
{
	bool is_there = operand_take(operand, ",");

	operand_take(operand, " ");
	return is_there;
}

/* Appends the location of a value of `size` bytes. False if the operand is not understood. */
bool operand_add_location(struct operand *operand, size_t size);

#endif
