#include "show/report/leaks/mappings.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "core/base/compat.h"
#include "core/base/text.h"

/* The smallest page of any machine. A saved run does not say what size its own were. */
enum { PAGE_SIZE_MIN = 4096 };

/* It is empty if it would wrap around. */
static struct range range_of(uint64_t start, uint64_t size)
{
	uint64_t end = start + roundup(size, PAGE_SIZE_MIN);

	return (struct range){ .start = start, .end = MAX(start, end) };
}

/* The index of the first range that ends after `address`. */
static size_t range_find(const struct mappings *mappings, uint64_t address)
{
	size_t low = 0, high = mappings->ranges.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (mappings->ranges.items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The range that has `address` in it, or NULL. */
static const struct range *range_at(const struct mappings *mappings, uint64_t address)
{
	size_t at = range_find(mappings, address);

	return at < mappings->ranges.count && mappings->ranges.items[at].start <= address
		       ? &mappings->ranges.items[at]
		       : NULL;
}

static void range_insert(struct mappings *mappings, size_t at, struct range range)
{
	VEC_PUSH(&mappings->ranges, range);

	struct range *slot = &mappings->ranges.items[at];

	memmove(slot + 1, slot, (mappings->ranges.count - 1 - at) * sizeof *slot);
	*slot = range;
}

/* Makes `address` a boundary, and returns the index of the first range from there on. */
static size_t ranges_split(struct mappings *mappings, uint64_t address)
{
	size_t at = range_find(mappings, address);

	if (at == mappings->ranges.count || mappings->ranges.items[at].start >= address)
		return at;

	struct range lower = mappings->ranges.items[at];

	lower.end = mappings->ranges.items[at].start = address;
	range_insert(mappings, at, lower);
	return at + 1;
}

/* Returns the index at which the hole is. */
static size_t ranges_remove(struct mappings *mappings, struct range hole)
{
	size_t first = ranges_split(mappings, hole.start), end = ranges_split(mappings, hole.end);
	struct range *all = mappings->ranges.items;

	if (first == end)
		return first;
	for (size_t i = first; i < end; i++)
		if (all[i].origin)
			growth_add(&mappings->growth, all[i].origin, all[i].start - all[i].end);
	memmove(all + first, all + end, (mappings->ranges.count - end) * sizeof *all);
	mappings->ranges.count -= end - first;
	return first;
}

static void range_add(struct mappings *mappings, struct range range)
{
	if (range.start == range.end)
		return;
	range_insert(mappings, ranges_remove(mappings, range), range);
	if (range.origin)
		growth_add(&mappings->growth, range.origin, range.end - range.start);
}

static struct range range_named(struct event_context *context, const char *start, const char *size)
{
	const struct arguments *arguments = event_context_arguments(context);
	uint64_t address = arguments_number(arguments, start, 0);

	return range_of(context->call->abi == ABI_I386 ? (uint32_t)address : address,
			arguments_number(arguments, size, 0));
}

static void map_take(struct mappings *mappings, struct event_context *context,
		     struct origins *origins, bool is_allocators)
{
	int64_t flags = arguments_number(event_context_arguments(context), "flags", 0);
	struct range range = range_named(context, "ret", "length");
	const struct range *under = range_at(mappings, range.start);

	range.is_file =
		!(flags & MAP_ANONYMOUS) || ((flags & MAP_FIXED) && under && under->is_file);
	if (!range.is_file && !is_allocators)
		range.origin = origins_add(origins, context->call, "mmap");

	/* free may map an arena too. Its return is not watched, so only the stack shows that. */
	if (range.origin && origin_calls_allocator(origins, range.origin))
		range.origin = 0;
	range_add(mappings, range);
}

/* As with realloc, a mapping is then its resizer's. */
static void remap_take(struct mappings *mappings, struct event_context *context,
		       struct origins *origins)
{
	struct range old = range_named(context, "old_address", "old_size");
	struct range range = range_named(context, "ret", "new_size");
	const struct range *known = range_at(mappings, old.start);

	range.is_file = known && known->is_file;
	if (known && known->origin)
		range.origin = origins_add(origins, context->call, "mremap");
	if (!(arguments_number(event_context_arguments(context), "flags", 0) & MREMAP_DONTUNMAP))
		ranges_remove(mappings, old);
	range_add(mappings, range);
}

void mappings_take(struct mappings *mappings, struct event_context *context,
		   struct origins *origins, bool is_allocators)
{
	/* Another thread may get the addresses before munmap's exit is seen. */
	if (context->event->type == EVENT_ENTER && event_context_is(context, "munmap")) {
		struct range hole = range_named(context, "addr", "length");

		if (hole.start % PAGE_SIZE_MIN == 0)
			ranges_remove(mappings, hole);
	} else if (context->has_succeeded && starts_with(context->syscall, "mmap")) {
		map_take(mappings, context, origins, is_allocators);
	} else if (context->has_succeeded && event_context_is(context, "mremap")) {
		remap_take(mappings, context, origins);
	}
}

void mappings_free(struct mappings *mappings)
{
	free(mappings->ranges.items);
	growth_free(&mappings->growth);
}
