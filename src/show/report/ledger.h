/* A record for each distinct key, in the order of their first use. Records never move. */
#ifndef STRATA_REPORT_LEDGER_H
#define STRATA_REPORT_LEDGER_H

#include "core/base/intern.h"

/* All zero is empty. */
struct ledger {
	struct intern keys;
	VEC(void *) records; /* Once these are sorted, no more can be looked up. */
};

/* The record of `key`, which at first is `size` zero bytes. */
void *ledger_record(struct ledger *ledger, const char *key, size_t size);

/* `compare` is given pointers to the records' pointers. */
void ledger_sort(struct ledger *ledger, int (*compare)(const void *, const void *));

/* For a comparison that puts the larger first. */
static inline int larger_first(uint64_t one, uint64_t other)
{
	return (one < other) - (one > other);
}

#endif
