/* --syscall-limit: a stage that ends the trace once so many system calls have been shown. */
#ifndef STRATA_FILTER_LIMIT_H
#define STRATA_FILTER_LIMIT_H

#include "event.h"

struct consumer *limit_new(uint64_t calls, void (*request_end)(void));

#endif
