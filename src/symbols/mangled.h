/* What the mangled name of a C++ function says of its parameters. */
#ifndef STRATA_SYMBOLS_MANGLED_H
#define STRATA_SYMBOLS_MANGLED_H

#include <stddef.h>

/* How many it has at least. `this` and packs do not count, and `...` counts as one. */
size_t mangled_parameter_count(const char *name);

#endif
