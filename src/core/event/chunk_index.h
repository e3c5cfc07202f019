/*
 * Finds chunks by their key, for the rare event that has too many to go through: an exec with a
 * hundred thousand arguments, or a poll of as many descriptors.
 */
#ifndef STRATA_EVENT_CHUNK_INDEX_H
#define STRATA_EVENT_CHUNK_INDEX_H

#include "core/event/captured.h"

enum { CHUNKS_FOUND_MAX = 256 };

/*
 * Lists the chunks of that attribute and phase that have `key`, or for memory reach it, oldest
 * first. Returns how many. The index is made or brought up to date as needed.
 */
size_t chunk_index_find(struct captured *captured, enum attribute attribute, enum phase phase,
			uint64_t key, struct chunk found[CHUNKS_FOUND_MAX]);
void chunk_index_free(struct chunk_index *index);

#endif
