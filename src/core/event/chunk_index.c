/*
 * A chunk of memory is filed on the level whose cells are just large enough for it, under the cell
 * in which it starts. So on each level, only two cells can hold one that reaches a given address.
 */
#include "core/event/chunk_index.h"

#include <stdlib.h>

#include "core/base/alloc.h"
#include "core/base/map.h"

/* Only a forged file piles more chunks than that into one cell. The oldest are then not found. */
enum { LEAST_LEVEL = 4, CELL_CHUNKS_MAX = 64 };

struct chunk_index {
	struct map cells;    /* The place of the newest chunk in each, counting from 1. */
	VEC(uint32_t) older; /* For each chunk, the place of the next in its cell, or 0. */
	uint64_t levels;     /* Bit N is set if there are cells of 2^N bytes. */
};

struct search {
	const struct captured *captured;
	struct chunk wanted;
	uint32_t places[CHUNKS_FOUND_MAX];
	size_t count;
};

/* Two cells may get one key, which costs only time. */
static uint64_t cell_key(const struct chunk *kind, unsigned level, uint64_t cell)
{
	return cell << 16 ^ cell >> 48 ^ (level << 8 | kind->attribute << 1 | kind->phase);
}

static unsigned level_of(const struct chunk *chunk)
{
	unsigned level = chunk->attribute == ATTRIBUTE_MEMORY ? LEAST_LEVEL : 0;

	while (level && chunk->size > UINT64_C(1) << level)
		level += 2;
	return level;
}

static void index_update(struct chunk_index *index, const struct captured *captured)
{
	while (index->older.count < captured->count) {
		const struct chunk *chunk = &captured->chunks[index->older.count];
		unsigned level = level_of(chunk);
		uint64_t key = cell_key(chunk, level, chunk->key >> level);

		VEC_PUSH(&index->older, (uintptr_t)map_get(&index->cells, key));
		map_put(&index->cells, key, (void *)index->older.count);
		index->levels |= UINT64_C(1) << level;
	}
}

static void place_insert(struct search *search, uint32_t place)
{
	size_t at = search->count++;

	for (; at && search->places[at - 1] > place; at--)
		search->places[at] = search->places[at - 1];
	search->places[at] = place;
}

static void cell_search(struct search *search, unsigned level, uint64_t cell)
{
	const struct chunk_index *index = search->captured->index;
	const struct chunk *wanted = &search->wanted;
	uint32_t place = (uintptr_t)map_get(&index->cells, cell_key(wanted, level, cell));

	for (int left = CELL_CHUNKS_MAX; place && left && search->count < CHUNKS_FOUND_MAX;
	     left--) {
		const struct chunk *chunk = &search->captured->chunks[place - 1];

		if (chunk->attribute == wanted->attribute && chunk->phase == wanted->phase &&
		    wanted->key - chunk->key <= (level ? chunk->size : 0))
			place_insert(search, place);
		place = index->older.items[place - 1];
	}
}

size_t chunk_index_find(struct captured *captured, enum attribute attribute, enum phase phase,
			uint64_t key, struct chunk found[CHUNKS_FOUND_MAX])
{
	struct search search = { captured,
				 .wanted = { .key = key, .attribute = attribute, .phase = phase } };

	if (!captured->index)
		captured->index = xcalloc(1, sizeof *captured->index);
	index_update(captured->index, captured);

	uint64_t levels =
		attribute == ATTRIBUTE_MEMORY ? captured->index->levels & ~UINT64_C(1) : 1;

	for (; levels; levels &= levels - 1) {
		unsigned level = __builtin_ctzll(levels);

		cell_search(&search, level, key >> level);
		if (level)
			cell_search(&search, level, (key >> level) - 1);
	}
	for (size_t i = 0; i < search.count; i++)
		found[i] = captured->chunks[search.places[i] - 1];
	return search.count;
}

void chunk_index_free(struct chunk_index *index)
{
	if (!index)
		return;
	map_free(&index->cells);
	free(index->older.items);
	free(index);
}
