/* Chunks sit in a list in the order they were asked for, and their bytes in a chain of blocks. */
#include "event/evidence.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "event/chunk_index.h"

enum {
	FIRST_BLOCK_SIZE = 256,
	KEPT_BLOCK_SIZE = 16 << 10,
	CHUNK_SIZE_MAX = 1 << 30,
	FIRST_FETCH_SIZE = 64 << 10,
	FIRST_STRING_SIZE = 256,
};

/* With more than a few chunks, they are indexed, and nothing is asked beyond these limits. */
enum { FEW_CHUNKS = 64, ASKED_CHUNKS_MAX = 1 << 20, ASKED_SIZE_MAX = 256 << 20 };

struct evidence_block {
	struct evidence_block *older;
	size_t size, used;
	size_t size_with_older;
	uint8_t bytes[];
};

static const struct view not_captured = { .bytes = (const uint8_t *)"", .error = NOT_CAPTURED };

static void block_add(struct evidence *evidence, size_t size)
{
	struct evidence_block *older = evidence->blocks;
	size_t room = MAX(size, older ? MIN(2 * older->size, KEPT_BLOCK_SIZE) : FIRST_BLOCK_SIZE);

	evidence->blocks = xmalloc(sizeof *older + room);
	*evidence->blocks = (struct evidence_block){ older, room, 0,
						     room + (older ? older->size_with_older : 0) };
}

/* Room for `size` bytes at the end of the newest block. Only chunk_keep claims it. */
static inline uint8_t *block_room(struct evidence *evidence, size_t size)
{
	if (!evidence->blocks || evidence->blocks->size - evidence->blocks->used < size)
		block_add(evidence, size);
	return evidence->blocks->bytes + evidence->blocks->used;
}

/* Member by member: a wide load of what was just stored in parts would stall. */
static inline void chunk_keep(struct evidence *evidence, const struct chunk *chunk,
			      const uint8_t *bytes)
{
	if (evidence->count == evidence->capacity) {
		evidence->capacity = MAX(4, 2 * evidence->capacity);
		evidence->chunks =
			xreallocarray(evidence->chunks, evidence->capacity, sizeof *chunk);
	}
	evidence->blocks->used += chunk->size;
	evidence->chunks[evidence->count++] =
		(struct chunk){ chunk->key,   bytes,       chunk->size,
				chunk->error, chunk->fact, chunk->phase };
}

void evidence_add(struct evidence *evidence, const struct chunk *chunk)
{
	uint8_t *bytes = block_room(evidence, chunk->size);

	if (chunk->size)
		memcpy(bytes, chunk->bytes, chunk->size);
	chunk_keep(evidence, chunk, bytes);
}

size_t evidence_size(const struct evidence *evidence)
{
	return evidence->capacity * sizeof *evidence->chunks +
	       (evidence->blocks ? evidence->blocks->size_with_older : 0);
}

static bool can_ask(const struct evidence *evidence, enum phase phase)
{
	return evidence->witness && evidence->phase == phase &&
	       (evidence->count <= FEW_CHUNKS ||
		(evidence->count < ASKED_CHUNKS_MAX && evidence_size(evidence) < ASKED_SIZE_MAX));
}

/* The chunk's bytes lie in unclaimed room. */
static struct chunk ask(struct evidence *evidence, enum fact fact, uint64_t key, size_t size)
{
	uint8_t *bytes = block_room(evidence, size);
	int error = 0;
	size_t got = evidence->witness->ask(evidence->witness, fact, key, bytes, size, &error);

	return (struct chunk){ key, bytes, got, error, fact, evidence->phase };
}

/* The best that these chunks say about `size` bytes at `address`. */
static inline struct view memory_among(const struct chunk *chunks, size_t count, enum phase phase,
				       uint64_t address, size_t size, bool is_string)
{
	struct view best = not_captured;

	for (size_t i = count; i-- > 0;) {
		const struct chunk *chunk = &chunks[i];
		uint64_t offset = address - chunk->key;

		if (chunk->fact != FACT_MEMORY || chunk->phase != phase || offset > chunk->size)
			continue;

		struct view view = { chunk->bytes + offset, MIN(size, chunk->size - offset), 0 };
		const uint8_t *nul = is_string ? memchr(view.bytes, 0, view.size) : NULL;

		if (nul)
			view.size = nul - view.bytes;
		if (nul || view.size == size)
			return view;
		view.error = chunk->error ? chunk->error : NOT_CAPTURED;
		if (chunk->error)
			return view;
		if (view.size > best.size)
			best = view;
	}
	return best;
}

__attribute__((noinline)) static struct view memory_indexed(struct evidence *evidence,
							    enum phase phase, uint64_t address,
							    size_t size, bool is_string)
{
	struct chunk found[CHUNKS_FOUND_MAX];
	size_t count = chunk_index_find(evidence, FACT_MEMORY, phase, address, found);

	return memory_among(found, count, phase, address, size, is_string);
}

static inline struct view memory_held(struct evidence *evidence, enum phase phase, uint64_t address,
				      size_t size, bool is_string)
{
	if (evidence->count > FEW_CHUNKS)
		return memory_indexed(evidence, phase, address, size, is_string);
	return memory_among(evidence->chunks, evidence->count, phase, address, size, is_string);
}

/* The tracee chooses sizes, so room grows only as fast as bytes turn out to be there. */
static void memory_fetch(struct evidence *evidence, uint64_t address, size_t size, bool is_string)
{
	for (size_t step = is_string ? FIRST_STRING_SIZE : FIRST_FETCH_SIZE;; step *= 8) {
		struct chunk chunk = ask(evidence, FACT_MEMORY, address, MIN(size, step));
		const uint8_t *nul = is_string ? memchr(chunk.bytes, 0, chunk.size) : NULL;

		if (nul) {
			chunk.size = nul + 1 - chunk.bytes;
			chunk.error = 0;
		}
		if (nul || chunk.error || step >= size) {
			chunk_keep(evidence, &chunk, chunk.bytes);
			return;
		}
	}
}

/* Kept out of line, so that what is already held does not pay for its stack frame. */
__attribute__((noinline)) static struct view
memory_fetched(struct evidence *evidence, uint64_t address, size_t size, bool is_string)
{
	memory_fetch(evidence, address, MIN(size, CHUNK_SIZE_MAX), is_string);
	return memory_held(evidence, evidence->phase, address, size, is_string);
}

static inline struct view memory_view(struct evidence *evidence, enum phase phase, uint64_t address,
				      size_t size, bool is_string)
{
	if (size == 0)
		return (struct view){ .bytes = not_captured.bytes };

	struct view view = memory_held(evidence, phase, address, size, is_string);

	if (view.error != NOT_CAPTURED || !can_ask(evidence, phase))
		return view;
	return memory_fetched(evidence, address, size, is_string);
}

struct view evidence_memory(struct evidence *evidence, enum phase phase, uint64_t address,
			    size_t size)
{
	return memory_view(evidence, phase, address, size, false);
}

struct view evidence_string(struct evidence *evidence, enum phase phase, uint64_t address,
			    size_t limit)
{
	return memory_view(evidence, phase, address, limit, true);
}

struct view evidence_fact(struct evidence *evidence, enum phase phase, enum fact fact, uint64_t key)
{
	return evidence_answer(evidence, phase, fact, key, "", 0);
}

struct view evidence_answer(struct evidence *evidence, enum phase phase, enum fact fact,
			    uint64_t key, const void *question, size_t question_size)
{
	static struct chunk found[CHUNKS_FOUND_MAX];
	const struct chunk *chunks = evidence->chunks;
	size_t count = evidence->count;

	if (count > FEW_CHUNKS) {
		count = chunk_index_find(evidence, fact, phase, key, found);
		chunks = found;
	}
	for (size_t i = 0; i < count; i++) {
		const struct chunk *chunk = &chunks[i];

		if (chunk->fact == fact && chunk->phase == phase && chunk->key == key)
			return (struct view){ chunk->bytes, chunk->size, chunk->error };
	}
	if (!can_ask(evidence, phase))
		return not_captured;

	static uint8_t answer[FACT_SIZE_MAX];
	int error = 0;

	memcpy(answer, question, question_size);

	size_t size =
		evidence->witness->ask(evidence->witness, fact, key, answer, sizeof answer, &error);

	evidence_add(evidence, &(struct chunk){ key, answer, size, error, fact, phase });
	return (struct view){ evidence->chunks[evidence->count - 1].bytes, size, error };
}

static void blocks_free(struct evidence_block *block)
{
	while (block) {
		struct evidence_block *older = block->older;

		free(block);
		block = older;
	}
}

static void chunks_free(struct evidence *evidence)
{
	chunk_index_free(evidence->index);
	free(evidence->chunks);
	evidence->index = NULL;
	evidence->chunks = NULL;
	evidence->capacity = 0;
}

void evidence_clear(struct evidence *evidence)
{
	struct evidence_block *block = evidence->blocks;

	if (evidence->count > FEW_CHUNKS)
		chunks_free(evidence);
	evidence->count = 0;
	evidence->witness = NULL;
	evidence->is_past = false;
	if (!block)
		return;
	if (block->size > KEPT_BLOCK_SIZE) {
		blocks_free(block);
		evidence->blocks = NULL;
		return;
	}
	blocks_free(block->older);
	block->older = NULL;
	block->used = 0;
	block->size_with_older = block->size;
}

void evidence_free(struct evidence *evidence)
{
	blocks_free(evidence->blocks);
	chunks_free(evidence);
	*evidence = (struct evidence){ 0 };
}
