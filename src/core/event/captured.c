/* Chunks sit in a list in the order they were asked for, and their bytes in a chain of slabs. */
#include "core/event/captured.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/alloc.h"
#include "core/event/chunk_index.h"

enum {
	FIRST_BLOCK_SIZE = 256,
	KEPT_BLOCK_SIZE = 16 << 10,
	CHUNK_SIZE_MAX = 1 << 30,
	FIRST_FETCH_SIZE = 64 << 10,
	FIRST_STRING_SIZE = 256,
};

/* With more than a few chunks, they are indexed, and nothing is asked beyond these limits. */
enum { FEW_CHUNKS = 64, ASKED_CHUNKS_MAX = 1 << 20, ASKED_SIZE_MAX = 256 << 20 };

struct captured_slab {
	struct captured_slab *older;
	size_t size, used;
	size_t size_with_older;
	uint8_t bytes[];
};

static const struct view not_captured = { .bytes = (const uint8_t *)"", .error = NOT_CAPTURED };

static void slab_add(struct captured *captured, size_t size)
{
	struct captured_slab *older = captured->slabs;
	size_t room = MAX(size, older ? MIN(2 * older->size, KEPT_BLOCK_SIZE) : FIRST_BLOCK_SIZE);

	captured->slabs = xmalloc(sizeof *older + room);
	*captured->slabs = (struct captured_slab){ older, room, 0,
						   room + (older ? older->size_with_older : 0) };
}

/* Room for `size` bytes at the end of the newest slab. Only chunk_keep claims it. */
static inline uint8_t *slab_room(struct captured *captured, size_t size)
{
	if (!captured->slabs || captured->slabs->size - captured->slabs->used < size)
		slab_add(captured, size);
	return captured->slabs->bytes + captured->slabs->used;
}

/* Member by member: a wide load of what was just stored in parts would stall the processor. */
static inline void chunk_keep(struct captured *captured, const struct chunk *chunk,
			      const uint8_t *bytes)
{
	if (captured->count == captured->capacity) {
		uint32_t capacity = MAX(4, 2 * captured->capacity);

		captured->chunks = xreallocarray(captured->chunks, capacity, sizeof *chunk);
		captured->capacity = capacity;
	}
	captured->slabs->used += chunk->size;
	captured->chunks[captured->count++] =
		(struct chunk){ chunk->key,       bytes,       chunk->size, chunk->error,
				chunk->attribute, chunk->phase };
}

void captured_add(struct captured *captured, const struct chunk *chunk)
{
	uint8_t *bytes = slab_room(captured, chunk->size);

	if (chunk->size)
		memcpy(bytes, chunk->bytes, chunk->size);
	chunk_keep(captured, chunk, bytes);
}

size_t captured_size(const struct captured *captured)
{
	return captured->capacity * sizeof *captured->chunks +
	       (captured->slabs ? captured->slabs->size_with_older : 0);
}

static bool can_ask(const struct captured *captured, enum phase phase)
{
	return captured->live_reader && captured->phase == phase &&
	       (captured->count <= FEW_CHUNKS ||
		(captured->count < ASKED_CHUNKS_MAX && captured_size(captured) < ASKED_SIZE_MAX));
}

/* The chunk's bytes lie in unclaimed room. */
static struct chunk ask(struct captured *captured, enum attribute attribute, uint64_t key,
			size_t size)
{
	uint8_t *bytes = slab_room(captured, size);
	int error = 0;
	size_t got = captured->live_reader->ask(captured->live_reader, attribute, key, bytes, size,
						&error);

	return (struct chunk){ key, bytes, got, error, attribute, captured->phase };
}

/*
 * The best that these chunks say about `size` bytes at `address`. The view is put together only at
 * the end, since a copy of one would stall as in chunk_keep.
 */
static inline struct view memory_among(const struct chunk *chunks, size_t count, enum phase phase,
				       uint64_t address, size_t size, bool is_string)
{
	const uint8_t *best = not_captured.bytes;
	size_t best_size = 0;

	for (size_t i = count; i-- > 0;) {
		const struct chunk *chunk = &chunks[i];
		uint64_t offset = address - chunk->key;

		if (chunk->attribute != ATTRIBUTE_MEMORY || chunk->phase != phase ||
		    offset > chunk->size)
			continue;

		const uint8_t *bytes = chunk->bytes + offset;
		size_t held = MIN(size, chunk->size - offset);
		const uint8_t *nul = is_string ? memchr(bytes, 0, held) : NULL;

		if (nul || held == size)
			return (struct view){ bytes, nul ? (size_t)(nul - bytes) : held, 0 };
		if (chunk->error)
			return (struct view){ bytes, held, chunk->error };
		if (held > best_size) {
			best = bytes;
			best_size = held;
		}
	}
	return (struct view){ best, best_size, NOT_CAPTURED };
}

__attribute__((noinline)) static struct view memory_indexed(struct captured *captured,
							    enum phase phase, uint64_t address,
							    size_t size, bool is_string)
{
	struct chunk found[CHUNKS_FOUND_MAX];
	size_t count = chunk_index_find(captured, ATTRIBUTE_MEMORY, phase, address, found);

	return memory_among(found, count, phase, address, size, is_string);
}

static inline struct view memory_held(struct captured *captured, enum phase phase, uint64_t address,
				      size_t size, bool is_string)
{
	if (captured->count > FEW_CHUNKS)
		return memory_indexed(captured, phase, address, size, is_string);
	return memory_among(captured->chunks, captured->count, phase, address, size, is_string);
}

/* The tracee chooses sizes, so room grows only as fast as bytes turn out to be there. */
static void memory_fetch(struct captured *captured, uint64_t address, size_t size, bool is_string)
{
	for (size_t step = is_string ? FIRST_STRING_SIZE : FIRST_FETCH_SIZE;; step *= 8) {
		struct chunk chunk = ask(captured, ATTRIBUTE_MEMORY, address, MIN(size, step));
		const uint8_t *nul = is_string ? memchr(chunk.bytes, 0, chunk.size) : NULL;

		if (nul) {
			chunk.size = nul + 1 - chunk.bytes;
			chunk.error = 0;
		}
		if (nul || chunk.error || step >= size) {
			chunk_keep(captured, &chunk, chunk.bytes);
			return;
		}
	}
}

/* Kept out of line, so that what is already held does not pay for its stack frame. */
__attribute__((noinline)) static struct view
memory_fetched(struct captured *captured, uint64_t address, size_t size, bool is_string)
{
	memory_fetch(captured, address, MIN(size, CHUNK_SIZE_MAX), is_string);
	return memory_held(captured, captured->phase, address, size, is_string);
}

__attribute__((noinline)) static struct view memory_among_many(struct captured *captured,
							       enum phase phase, uint64_t address,
							       size_t size, bool is_string)
{
	struct view view = memory_indexed(captured, phase, address, size, is_string);

	if (view.error != NOT_CAPTURED || !can_ask(captured, phase))
		return view;
	return memory_fetched(captured, address, size, is_string);
}

static inline struct view memory_view(struct captured *captured, enum phase phase, uint64_t address,
				      size_t size, bool is_string)
{
	if (size == 0)
		return (struct view){ .bytes = not_captured.bytes };
	if (captured->count > FEW_CHUNKS)
		return memory_among_many(captured, phase, address, size, is_string);

	struct view view =
		memory_among(captured->chunks, captured->count, phase, address, size, is_string);

	if (view.error != NOT_CAPTURED || !can_ask(captured, phase))
		return (struct view){ view.bytes, view.size, view.error };
	return memory_fetched(captured, address, size, is_string);
}

struct view captured_memory(struct captured *captured, enum phase phase, uint64_t address,
			    size_t size)
{
	return memory_view(captured, phase, address, size, false);
}

struct view captured_string(struct captured *captured, enum phase phase, uint64_t address,
			    size_t limit)
{
	return memory_view(captured, phase, address, limit, true);
}

struct view captured_attribute(struct captured *captured, enum phase phase,
			       enum attribute attribute, uint64_t key)
{
	return captured_answer(captured, phase, attribute, key, "", 0);
}

struct view captured_answer(struct captured *captured, enum phase phase, enum attribute attribute,
			    uint64_t key, const void *question, size_t question_size)
{
	static struct chunk found[CHUNKS_FOUND_MAX];
	const struct chunk *chunks = captured->chunks;
	size_t count = captured->count;

	if (count > FEW_CHUNKS) {
		count = chunk_index_find(captured, attribute, phase, key, found);
		chunks = found;
	}
	for (size_t i = 0; i < count; i++) {
		const struct chunk *chunk = &chunks[i];

		if (chunk->attribute == attribute && chunk->phase == phase && chunk->key == key)
			return (struct view){ chunk->bytes, chunk->size, chunk->error };
	}
	if (!can_ask(captured, phase))
		return not_captured;

	static uint8_t answer[ATTRIBUTE_SIZE_MAX];
	int error = 0;

	memcpy(answer, question, question_size);

	size_t size = captured->live_reader->ask(captured->live_reader, attribute, key, answer,
						 sizeof answer, &error);

	captured_add(captured, &(struct chunk){ key, answer, size, error, attribute, phase });
	return (struct view){ captured->chunks[captured->count - 1].bytes, size, error };
}

static void slabs_free(struct captured_slab *slab)
{
	while (slab) {
		struct captured_slab *older = slab->older;

		free(slab);
		slab = older;
	}
}

static void chunks_free(struct captured *captured)
{
	chunk_index_free(captured->index);
	free(captured->chunks);
	captured->index = NULL;
	captured->chunks = NULL;
	captured->capacity = 0;
}

void captured_clear(struct captured *captured)
{
	struct captured_slab *slab = captured->slabs;

	if (captured->count > FEW_CHUNKS)
		chunks_free(captured);
	captured->count = 0;
	captured->live_reader = NULL;
	captured->is_past = false;
	if (!slab)
		return;
	if (slab->size > KEPT_BLOCK_SIZE) {
		slabs_free(slab);
		captured->slabs = NULL;
		return;
	}
	slabs_free(slab->older);
	slab->older = NULL;
	slab->used = 0;
	slab->size_with_older = slab->size;
}

void captured_free(struct captured *captured)
{
	slabs_free(captured->slabs);
	chunks_free(captured);
	*captured = (struct captured){ 0 };
}
