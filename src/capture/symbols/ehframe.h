/* An index of .eh_frame: the ranges of code that it describes. libdw interprets the rules. */
#ifndef STRATA_SYMBOLS_EHFRAME_H
#define STRATA_SYMBOLS_EHFRAME_H

#include <elfutils/libdw.h>

#include "capture/symbols/parts.h"

struct fde {
	uint64_t start, end;
	uint64_t address; /* Of the entry itself. */
	/* If not 0, all entries with this number have the same rules at their first instruction. */
	uint64_t opening;
};

struct ehframe {
	VEC(struct fde) fdes; /* By start. */
	Dwarf_CFI *cfi;       /* NULL if there is none. */
};

const struct ehframe *ehframe_of(struct image *image);
const struct fde *ehframe_find(struct image *image, uint64_t address);

#endif
