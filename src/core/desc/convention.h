/* The registers of the C calling conventions, numbered as in struct call. */
#ifndef STRATA_DESC_CONVENTION_H
#define STRATA_DESC_CONVENTION_H

#include <stdint.h>

#include "registers.h"

struct convention {
	uint8_t stack_pointer;
	uint8_t integer_count, vector_count; /* How many of each carry arguments. */
	uint8_t integers[8];
	uint8_t second_result;
	/* Where a large result goes, as of the entry; 0 if it is returned. */
	uint8_t result_address;
	bool has_quad_floats; /* A long double has 128 bits, and is passed in a vector register. */
};

/* It is here so that the agent can have it too. */
static const struct convention conventions[ABI_COUNT] = {
	[ABI_X86_64] = { 7, 6, 8, { 5, 4, 1, 2, 8, 9 }, .second_result = 1 },
	[ABI_I386] = { 4, 0, 0, { 0 }, .second_result = 2 },
	[ABI_AARCH64] = { 15,
			  8,
			  8,
			  { 0, 1, 2, 3, 4, 5, 6, 7 },
			  .second_result = 1,
			  .result_address = 8,
			  .has_quad_floats = true },
};

#endif
