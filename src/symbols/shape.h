/* What calling conventions need to know of a type: the scalars that it is made of. */
#ifndef STRATA_SYMBOLS_SHAPE_H
#define STRATA_SYMBOLS_SHAPE_H

#include "symbols/die.h"

enum { MOST_LEAVES = 32 };

enum leaf_kind { LEAF_INTEGER, LEAF_FLOAT, LEAF_X87, LEAF_VECTOR };

struct leaf {
	uint32_t offset, size;
	enum leaf_kind kind;
};

struct shape {
	uint64_t size, alignment;
	bool is_known;       /* If not, the rest means nothing. */
	bool is_record;      /* A struct, class or union. */
	bool is_nontrivial;  /* C++ must run code to copy or destroy it. */
	bool is_misaligned;  /* It is packed. */
	bool has_long_array; /* Of two elements or more. */
	bool has_array;
	bool has_overlap; /* A union, or a Rust enum with data, is in it. */
	bool has_wrapper; /* A member is a struct of one scalar. */
	bool is_overfull; /* It has more leaves than are listed. */
	unsigned count;
	struct leaf leaves[MOST_LEAVES];
};

struct shape shape_of(Dwarf_Die *type);

#endif
