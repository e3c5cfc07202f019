/* Takes a ring's record apart. It is a copy, but the tracee may have written anything in it. */
#ifndef STRATA_PATCH_RECORD_H
#define STRATA_PATCH_RECORD_H

#include <sys/param.h>

#include "core/base/cursor.h"
#include "event.h"
#include "ring.h"

enum { PREFETCH_AHEAD = 1024 };

/* Moves `records` past its first one. NULL unless that is whole. */
static inline const struct ring_record *record_take(struct cursor *records)
{
	const struct ring_record *record = (const void *)records->next;
	const uint8_t *bytes;

	/* Only a record says where the next begins, so each miss in the cache would be waited out.
	 */
	__builtin_prefetch(records->next + MIN(records->left, PREFETCH_AHEAD));
	return records->left >= sizeof *record && record->size >= sizeof *record &&
			       record->size % sizeof(uint64_t) == 0 &&
			       cursor_take(records, record->size, &bytes)
		       ? record
		       : NULL;
}

struct record_parts {
	const struct ring_record *record;
	const uint64_t *goroutine, *results, *registers;
	struct cursor chunks;
};

static inline bool record_split(struct record_parts *parts, const struct ring_record *record)
{
	const uint64_t *words = (const uint64_t *)(record + 1);
	size_t results = record->flags & RECORD_GO ? 2 : 0;
	size_t registers = results + (record->flags & RECORD_RETURNED ? CALL_RESULTS : 0);
	size_t count = registers;

	for (uint32_t reads = record->reads; reads; reads &= reads - 1)
		count++;

	size_t size = sizeof *record + count * sizeof *words;

	if (record->reads >> CALL_REGS || size > record->size)
		return false;
	*parts = (struct record_parts){ record,
					words,
					words + results,
					words + registers,
					{ (const uint8_t *)(words + count), record->size - size } };
	return true;
}

/* Moves `chunks` past its next one of that phase, or returns false. */
static inline bool record_next_chunk(struct cursor *chunks, enum phase phase, struct chunk *chunk)
{
	struct ring_chunk head;
	const uint8_t *bytes;

	while (cursor_copy(chunks, &head, sizeof head) &&
	       cursor_take(chunks, roundup((size_t)head.size, sizeof(uint64_t)), &bytes))
		if (head.phase == phase && head.attribute <= ATTRIBUTE_FD_PATH) {
			*chunk = (struct chunk){ head.key, bytes,          head.size,
						 0,        head.attribute, phase };
			return true;
		}
	return false;
}

#endif
