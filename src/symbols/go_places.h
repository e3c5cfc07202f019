/* The verdict on where a Go function's values are. */
#ifndef STRATA_SYMBOLS_GO_PLACES_H
#define STRATA_SYMBOLS_GO_PLACES_H

#include "symbols/signature.h"

/* Sets each parameter's `place`. `convention` has placed all that DWARF lists. */
void go_places_judge(struct signature *signature, const struct convention *convention,
		     struct image *image, uint64_t entry);

#endif
