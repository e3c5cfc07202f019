/* Where a value is at a function's first instruction, or a result at its return. */
#ifndef STRATA_SYMBOLS_PLACE_H
#define STRATA_SYMBOLS_PLACE_H

#include "base/buf.h"
#include "registers.h"
#include "symbols/die.h"
#include "symbols/parts.h"
#include "symbols/types.h"

/* What an offset counts from: a general register by its DWARF number, or one of these. */
enum {
	BASE_VECTOR = MOST_REGISTERS,
	BASE_VECTORS = 8,
	BASE_IP = BASE_VECTOR + BASE_VECTORS,
	BASE_ZERO
};

enum { MOST_PIECES = 32 };

struct piece {
	unsigned base, size;
	int64_t offset;
};

struct place {
	enum {
		PLACE_UNKNOWN,
		PLACE_FRAME,  /* Nowhere yet: the prologue will store it, so DWARF is no help. */
		PLACE_VALUE,  /* Its bytes are those of the pieces, lowest first. */
		PLACE_MEMORY, /* The one piece is its address. */
	} kind;
	bool is_by_reference; /* What is there is a pointer to it. */
	byte_set missing;     /* The bytes of the value that are not known after all. */
	unsigned count;
	struct piece pieces[MOST_PIECES];
};

static inline struct place place_in_memory(unsigned base, int64_t offset)
{
	return (struct place){ .kind = PLACE_MEMORY,
			       .count = 1,
			       .pieces = { { base, 0, offset } } };
}

static inline bool is_located(const struct place *place)
{
	return place->kind == PLACE_VALUE || place->kind == PLACE_MEMORY;
}

/* Appends a piece to a value. False if it is more than a trace captures. */
bool place_add(struct place *place, unsigned base, int64_t offset, uint64_t size);

/* Appends `size` bytes that are not known to a value that has `done` bytes so far. */
bool place_add_gap(struct place *place, uint64_t done, uint64_t size);

/* Makes gaps of the pieces of a value whose bits are in `pieces`. If none is left, it is unknown.
 */
void place_forget(struct place *place, uint32_t pieces);

/* The registers that a value is in, a bit for each. */
uint64_t place_registers(const struct place *place);

/* What DWARF says of a parameter at its function's first instruction. */
struct statement {
	struct place place;
	uint64_t registers; /* All that it mentions, also in expressions that are not understood. */
	enum {
		STATED_NOWHERE,
		STATED_ONCE,     /* One location or constant stands for the whole function. */
		STATED_AT_ENTRY, /* A list has a range for the first instruction. */
		STATED_LATER,
	} when;
	bool is_entry_value; /* It is given as what a register held at the entry. */
	bool is_moved;       /* Later, the function keeps it somewhere else. */
};

struct statement place_of_parameter(struct image *image, Dwarf_Die *function, uint64_t entry,
				    Dwarf_Die *parameter, uint64_t size);

/* Appends the location of a field in the description language. */
void place_write(const struct place *place, bool is_scalar, struct buf *out);

#endif
