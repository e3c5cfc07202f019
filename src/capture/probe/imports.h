/* How an image's code reaches the functions that it imports. It is worked out once. */
#ifndef STRATA_PROBE_IMPORTS_H
#define STRATA_PROBE_IMPORTS_H

#include "capture/symbols/image.h"
#include "core/base/alloc.h"

/* A call or jump through an import's slot, in a PLT or anywhere else. */
struct branch {
	uint64_t address;
	uint8_t call_size; /* 0 for a jump. */
};

struct import_uses {
	VEC(struct branch) branches;
	bool is_taken; /* The code may also call it through a pointer. */
};

struct imports {
	const struct image_import *all;
	struct import_uses *uses; /* For each of those. */
	size_t count;
	bool is_made;
};

const struct imports *imports_of(struct image *image);

/* The import with that slot, or NULL. */
const struct image_import *imports_at(const struct imports *imports, uint64_t slot);

#endif
