/* How much of a long value is shown. The decoder and the planner must agree on it. */
#ifndef STRATA_DESC_EXTENT_H
#define STRATA_DESC_EXTENT_H

#include <limits.h>

#include "core/desc/tables.h"

/* However small -s is, it may spare a short array within a struct. It never cuts records. */
enum { ELEMENTS_SPARED = 32 };
enum { ELEMENTS_MAX = 1 << 23 };

static inline uint64_t extent_of_array(bool verbose, uint32_t string_limit)
{
	return verbose ? ELEMENTS_MAX : string_limit;
}

/* The decoder looks at one more byte of text, to tell whether it ends at the limit. */
static inline uint64_t extent_of_data(enum data_format format, uint32_t string_limit)
{
	return format >= DATA_TEXT ? PATH_MAX - 1 : string_limit;
}

#endif
