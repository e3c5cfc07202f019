/* The functions through which a program gets and gives back heap blocks. */
#ifndef STRATA_EVENT_ALLOCATORS_H
#define STRATA_EVENT_ALLOCATORS_H

#include <stdint.h>

/* Arguments count from 1, and 0 is none. */
struct allocator {
	const char *name;        /* As shown. */
	const char *description; /* For struct symbol: its arguments, as far as they matter. */
	uint8_t old;             /* The block that it takes back. */
	uint8_t size, count;     /* Their product is the size of the block that it makes. */
	uint8_t into;            /* Where it stores that block, if it is not the result. */
	/* Its names in a symbol table, between spaces. A ? is the letter for size_t. */
	const char *symbols;
};

/* The last has no name. */
extern const struct allocator allocators[];

const struct allocator *allocator_find(const char *name);

#endif
