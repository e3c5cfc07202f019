/* DWARF types as text in the description language. Types here have no typedefs or qualifiers. */
#ifndef STRATA_SYMBOLS_TYPES_H
#define STRATA_SYMBOLS_TYPES_H

#include "base/buf.h"
#include "symbols/die.h"

/* Some of a value's bytes, a bit for each. No value that is shown has more. */
typedef unsigned __int128 byte_set;
enum { BYTE_SET_SIZE = 128 };

static inline byte_set byte_range(uint64_t offset, uint64_t size)
{
	byte_set all = ~(byte_set)0;

	return offset < BYTE_SET_SIZE ? ~(size < BYTE_SET_SIZE ? all << size : 0) << offset : 0;
}

/* All zero is empty. buf_free ends `declarations`. */
struct types {
	struct buf declarations; /* Of the enums and structs that were named so far. */
	unsigned count;
	byte_set missing; /* The bytes of the value being named that are not known. */
};

/*
 * Appends the name of `type` to `out`, with `?` for each member that has a byte in `missing`.
 * False, with nothing appended, if it can't be shown.
 */
bool types_name(struct types *types, Dwarf_Die *type, byte_set missing, struct buf *out);

/* Appends a name from the file, quoted. */
void types_quote(struct buf *out, const char *name);

/* In bytes; false if it is only declared. */
bool type_size(Dwarf_Die *type, uint64_t *size);
bool type_is_record(Dwarf_Die *type);
bool type_is_cxx_string(Dwarf_Die *type);

/* Where a data member or a base class is in its record, in bits. */
struct member {
	Dwarf_Die type;
	uint64_t bit_offset;
	uint64_t bit_size; /* 0 unless it is a bit field. */
};

/* False for other children of a record, such as methods and static members. */
bool type_member(Dwarf_Die *child, struct member *member);

#endif
