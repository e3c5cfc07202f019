/*
 * Where calling conventions put values. The results are placed first, and then the arguments in
 * order. After a value whose passing is not known, no later one's is.
 */
#ifndef STRATA_SYMBOLS_CONVENTION_H
#define STRATA_SYMBOLS_CONVENTION_H

#include "capture/symbols/location.h"
#include "capture/symbols/shape.h"

enum language { LANGUAGE_C, LANGUAGE_RUST, LANGUAGE_GO };

/* Set the first four and leave the rest zero. */
struct convention {
	enum abi abi;
	enum language language;
	bool has_go_registers;
	bool splits_int128; /* As LLVM did before version 18. */

	bool is_lost;
	struct allotment {
		unsigned integers, vectors;
		uint64_t stack_bytes;
		bool is_stack_lost; /* The registers are still known. */
	} arguments, results;
	uint64_t go_spill_bytes;
	uint64_t go_value_bytes; /* Of all that take room on the stack, without their padding. */
};

struct location convention_result(struct convention *convention, const struct shape *shape);
struct location convention_argument(struct convention *convention, const struct shape *shape);

/* The room that a Go caller would leave for these values, which the runtime's table also has. */
uint64_t convention_go_bytes(const struct convention *convention);

/*
 * The location of a Go argument that takes just these registers. Unknown if it would take others.
 */
struct location convention_go_in(const struct convention *convention, const struct shape *shape,
				 uint64_t registers);

#endif
