/* Arrays of things that begin with a 64-bit address, sorted and searched by it. */
#ifndef STRATA_SYMBOLS_SPAN_H
#define STRATA_SYMBOLS_SPAN_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

static inline int span_compare(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

#define SPAN_SORT(vec)                                                                             \
	((vec)->count ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, span_compare)      \
		      : (void)0)

static inline void *span_floor(void *items, size_t count, size_t item_size, uint64_t address)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (span_compare((char *)items + middle * item_size, &address) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? (char *)items + (low - 1) * item_size : NULL;
}

/* The last item of a VEC that begins at or below `address`, or NULL. */
#define SPAN_FLOOR(vec, address)                                                                   \
	((__typeof__((vec)->items))span_floor((vec)->items, (vec)->count, sizeof *(vec)->items,    \
					      address))

#endif
