/* The stage that points to -f when a process dies of a fault in a thread that is not traced. */
#ifndef STRATA_FORMAT_CRASHES_H
#define STRATA_FORMAT_CRASHES_H

#include "event.h"

/* It must see every signal, so it goes before the filters. */
struct consumer *crashes_new(void);

#endif
