/* Points in an image as users name them: NAME+OFFSET, 0xADDRESS or FILE:LINE. */
#ifndef STRATA_PROBE_PLACE_H
#define STRATA_PROBE_PLACE_H

#include "capture/symbols/image.h"
#include "core/base/alloc.h"

struct places {
	VEC(uint64_t) addresses;
};

/*
 * Returns true if `text` names a point of this image. If that is no instruction's start, it says
 * so and adds no address.
 */
bool places_find(struct places *places, struct image *image, const char *text);

#endif
