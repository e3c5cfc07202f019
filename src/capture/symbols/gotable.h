/* The table of functions that Go's runtime keeps for itself (pclntab), from Go 1.16 on. */
#ifndef STRATA_SYMBOLS_GOTABLE_H
#define STRATA_SYMBOLS_GOTABLE_H

#include "capture/symbols/source.h"

struct go_function {
	uint64_t start, end;
	const char *name;
	bool is_outermost; /* It has no caller. */
	bool switches_stack;
	uint32_t argument_bytes; /* The room that its caller leaves on the stack. */
	uint32_t frame_sizes, files, lines, unit; /* Offsets into the table. */
	uint32_t inlining;      /* The same, for the index of the innermost inlined call, or 0. */
	uint32_t inlined_calls; /* An offset into the functions' data, or UINT32_MAX. */
};

/* By address. None, if the image is not Go's. */
size_t gotable_functions(struct image *image, const struct go_function **functions);
const struct go_function *gotable_find(struct image *image, uint64_t address);

/* How far the stack pointer is below the return address at `address`. */
bool gotable_frame_size(struct image *image, uint64_t address, uint64_t *size);

/* As source_frames. None, if the function's own line can't be told from an inlined callee's. */
size_t gotable_frames(struct image *image, uint64_t address,
		      struct source_frame frames[MOST_SOURCE_FRAMES]);

#endif
