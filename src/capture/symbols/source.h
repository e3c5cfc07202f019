/* From addresses to the functions and lines of the source, by DWARF. */
#ifndef STRATA_SYMBOLS_SOURCE_H
#define STRATA_SYMBOLS_SOURCE_H

#include "capture/symbols/die.h"
#include "capture/symbols/parts.h"

enum { MOST_SOURCE_FRAMES = MOST_DIE_DEPTH };

struct source_frame {
	const char *function; /* Mangled, if the source's language does that. */
	const char *file;     /* "" if unknown. */
	unsigned line;
};

/* The inlined functions at `address`, innermost first, and last the function that they are in. */
size_t source_frames(struct image *image, uint64_t address,
		     struct source_frame frames[MOST_SOURCE_FRAMES]);

/* The entry of the function whose code holds `address`. */
bool source_function(struct image *image, uint64_t address, Dwarf_Die *function);

#endif
