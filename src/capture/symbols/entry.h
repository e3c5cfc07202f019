/*
 * Tells functions that are called from code that is entered some other way. The tracer plants a
 * breakpoint at whatever it takes for a return address, so any doubt counts as "not called".
 */
#ifndef STRATA_SYMBOLS_ENTRY_H
#define STRATA_SYMBOLS_ENTRY_H

#include "capture/symbols/parts.h"
#include "core/base/map.h"

/* Remembers verdicts while an image's functions are judged. map_free ends `by_opening`. */
struct entry_judge {
	struct image *image;
	struct map by_opening;
};

/* Both return why there is no return address where a call leaves one, or NULL. */
const char *entry_doubt_of_name(const struct entry_judge *judge, uint64_t address,
				const char *name);
const char *entry_doubt_of_code(struct entry_judge *judge, uint64_t address);

#endif
