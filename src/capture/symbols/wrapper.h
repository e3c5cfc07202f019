/* Tells the program's own code from wrappers, such as strdup, that allocate on its behalf. */
#ifndef STRATA_SYMBOLS_WRAPPER_H
#define STRATA_SYMBOLS_WRAPPER_H

#include "capture/symbols/image.h"
#include "core/event/stack.h"

/* Whether all of it is such code: libc, the loader, or the C++ library. */
bool wrapper_is_image(const struct image *image);

/* `image` is NULL if the frame's module can't be read. */
bool wrapper_is_frame(struct image *image, const struct stack_frame *frame);

#endif
