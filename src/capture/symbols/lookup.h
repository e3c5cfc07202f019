/* Symbols by name, from the image alone. */
#ifndef STRATA_SYMBOLS_LOOKUP_H
#define STRATA_SYMBOLS_LOOKUP_H

#include "capture/symbols/parts.h"

/* As image_lookup, but 0 also if several files of the program have a static of that name. */
uint64_t lookup_unique(struct image *image, const char *name);

#endif
