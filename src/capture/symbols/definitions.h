/* What DWARF says of functions as a whole: which ones the source defines, and which are inlined. */
#ifndef STRATA_SYMBOLS_DEFINITIONS_H
#define STRATA_SYMBOLS_DEFINITIONS_H

#include "capture/symbols/parts.h"

/*
 * Whether the source defines a function of this symbol's name whose code is at its address, or
 * whose own code was discarded. An alias has no definition.
 */
bool definitions_have(struct image *image, const struct image_function *function);

#endif
