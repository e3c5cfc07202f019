/* A function's parameters and results, and where each is known to be. */
#ifndef STRATA_SYMBOLS_SIGNATURE_H
#define STRATA_SYMBOLS_SIGNATURE_H

#include "capture/symbols/convention.h"

struct parameter {
	const char *name;    /* "" if it has none. */
	Dwarf_Die die, type; /* The entry that has its location, and its type. */
	struct shape shape;
	struct statement stated;
	struct location conventional; /* If the function follows the calling convention. */
	struct location location;     /* The verdict. */
};

struct parameters {
	VEC(struct parameter) all;
};

struct signature {
	struct parameters arguments, results;
	bool is_variadic; /* There are, or may be, more arguments than these. */
};

/* False if DWARF does not describe a function that starts there. */
bool signature_read(struct signature *signature, struct image *image,
		    const struct image_function *function);
void signature_free(struct signature *signature);

#endif
