/* Where a value is at a function's first instruction, or a result at its return. */
#ifndef STRATA_SYMBOLS_LOCATION_H
#define STRATA_SYMBOLS_LOCATION_H

#include "capture/symbols/die.h"
#include "capture/symbols/parts.h"
#include "capture/symbols/types.h"
#include "core/base/buf.h"
#include "registers.h"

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

struct location {
	enum {
		LOCATION_UNKNOWN,
		LOCATION_FRAME,  /* Nowhere yet: the prologue will store it, so DWARF is no help. */
		LOCATION_VALUE,  /* Its bytes are those of the pieces, lowest first. */
		LOCATION_MEMORY, /* The one piece is its address. */
	} kind;
	bool is_by_reference; /* What is there is a pointer to it. */
	byte_set missing;     /* The bytes of the value that are not known after all. */
	unsigned count;
	struct piece pieces[MOST_PIECES];
};

static inline struct location location_in_memory(unsigned base, int64_t offset)
{
	return (struct location){ .kind = LOCATION_MEMORY,
				  .count = 1,
				  .pieces = { { base, 0, offset } } };
}

static inline bool is_located(const struct location *location)
{
	return location->kind == LOCATION_VALUE || location->kind == LOCATION_MEMORY;
}

/* Appends a piece to a value. False if it is more than a trace captures. */
bool location_add(struct location *location, unsigned base, int64_t offset, uint64_t size);

/* Appends `size` bytes that are not known to a value that has `done` bytes so far. */
bool location_add_gap(struct location *location, uint64_t done, uint64_t size);

/*
 * Makes gaps of the pieces of a value whose bits are in `pieces`. If none is left, it is unknown.
 */
void location_forget(struct location *location, uint32_t pieces);

/* The registers that a value is in, a bit for each. */
uint64_t location_registers(const struct location *location);

/* What DWARF says of a parameter at its function's first instruction. */
struct statement {
	struct location location;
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

struct statement location_of_parameter(struct image *image, Dwarf_Die *function, uint64_t entry,
				       Dwarf_Die *parameter, uint64_t size);

/* Appends the location of a field in the description language. */
void location_write(const struct location *location, bool is_scalar, struct buf *out);

#endif
