#include "show/report/ledger.h"

#include <stdlib.h>
#include <string.h>

void *ledger_record(struct ledger *ledger, const char *key, size_t size)
{
	uint32_t number = intern_add(&ledger->keys, key, strlen(key) + 1);

	if (number == ledger->records.count)
		VEC_PUSH(&ledger->records, xcalloc(1, size));
	return ledger->records.items[number];
}

void ledger_sort(struct ledger *ledger, int (*compare)(const void *, const void *))
{
	if (ledger->records.count)
		qsort(ledger->records.items, ledger->records.count, sizeof(void *), compare);
}
