/* Chooses between DWARF and Go's calling convention for the location of each value. */
#ifndef STRATA_SYMBOLS_GO_LOCATIONS_H
#define STRATA_SYMBOLS_GO_LOCATIONS_H

#include "capture/symbols/signature.h"

/* Sets each parameter's `location`. `convention` has placed all that DWARF lists. */
void go_locations_judge(struct signature *signature, const struct convention *convention,
			struct image *image, uint64_t entry);

#endif
