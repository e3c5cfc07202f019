#include "show/report/leaks/heap.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/alloc.h"
#include "core/desc/convention.h"

struct heap *heap_new(void)
{
	return xmemdup(&(struct heap){ .references = 1 }, sizeof(struct heap));
}

/* The caller frees it. NULL if there is none. */
static struct heap_block *block_take(struct heap *heap, uint64_t address)
{
	struct heap_block *block = map_remove(&heap->blocks, address);

	if (block && block->origin)
		growth_add(&heap->growth, block->origin, block->is_replacement ? 0 : -block->size);
	return block;
}

static void block_put(struct heap *heap, uint64_t address, uint64_t size, uint32_t origin)
{
	struct heap_block block = { size, origin, map_get(&heap->older, address) != NULL };

	free(block_take(heap, address));
	map_put(&heap->blocks, address, xmemdup(&block, sizeof block));
	if (origin)
		growth_add(&heap->growth, origin, block.is_replacement ? 0 : size);
}

struct heap *heap_copy(const struct heap *heap)
{
	struct heap *copy = heap_new();

	copy->has_calls = heap->has_calls;
	MAP_FOR_EACH (entry, &heap->blocks)
		block_put(copy, entry->key, ((const struct heap_block *)entry->value)->size, 0);
	return copy;
}

void heap_release(struct heap *heap)
{
	if (--heap->references)
		return;
	MAP_FOR_EACH (entry, &heap->blocks)
		free(entry->value);
	map_free(&heap->blocks);
	map_free(&heap->older);
	map_free(&heap->passed_on);
	growth_free(&heap->growth);
	mappings_free(&heap->mappings);
	free(heap);
}

/* 0 if it can't be read. */
static uint64_t word_at(struct call *call, enum phase phase, uint64_t address)
{
	size_t size = abi_word_size(call->abi);
	struct view view = captured_memory(&call->captured, phase, address, size);
	uint64_t word = 0;

	if (view.size == size)
		memcpy(&word, view.bytes, size);
	return word;
}

/* Decoding the call would take several times as long as all the rest. */
static uint64_t argument_of(struct call *call, unsigned position)
{
	const struct convention *convention = &conventions[call->abi];

	if (convention->integer_count)
		return call->regs[convention->integers[position - 1]];
	return word_at(call, AT_ENTRY,
		       call->regs[convention->stack_pointer] + position * sizeof(uint32_t));
}

/* operator delete and realloc may pass their block on, and that is not the release of another. */
static void release_note(struct heap *heap, const struct allocator *allocator, uint64_t address,
			 bool is_known)
{
	bool is_last = strcmp(allocator->name, "free") == 0;

	if (is_known && !is_last)
		map_put(&heap->passed_on, address, heap);
	else if (!is_known && !(is_last ? map_remove(&heap->passed_on, address)
					: map_get(&heap->passed_on, address)))
		map_put(&heap->older, address, heap);
}

void heap_enter(struct heap *heap, const struct allocator *allocator, struct call *call,
		void **moving)
{
	uint64_t address = allocator->old ? argument_of(call, allocator->old) : 0;
	void *block = address ? block_take(heap, address) : NULL;

	if (address)
		release_note(heap, allocator, address, block);
	heap->has_calls = true;
	if (block && allocator->size && !*moving)
		*moving = block;
	else
		free(block);
}

/* 0 if it made none. */
static uint64_t address_made(const struct allocator *allocator, struct call *call)
{
	uint64_t result = call->results[RESULT_INT];

	if (call->end != CALL_RETURNED)
		return 0;
	if (allocator->into)
		return (int)result ? 0 : word_at(call, AT_EXIT, argument_of(call, allocator->into));
	return call->abi == ABI_I386 ? (uint32_t)result : result;
}

void heap_exit(struct heap *heap, const struct allocator *allocator, struct call *call,
	       void **moving, struct origins *origins)
{
	uint64_t address = address_made(allocator, call), size = argument_of(call, allocator->size);
	struct heap_block *old = *moving;

	if (allocator->count &&
	    __builtin_mul_overflow(size, argument_of(call, allocator->count), &size))
		size = UINT64_MAX;
	if (old && allocator->old && !address && size)
		block_put(heap, argument_of(call, allocator->old), old->size, old->origin);
	free(old);
	*moving = NULL;
	heap->unknown += call->end == CALL_UNWATCHED;
	if (address)
		block_put(heap, address, size, origins_add(origins, call, allocator->name));
}
