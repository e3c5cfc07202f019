/* What an address space holds: the blocks of its allocator, and its mappings. */
#ifndef STRATA_REPORT_LEAKS_HEAP_H
#define STRATA_REPORT_LEAKS_HEAP_H

#include "core/base/map.h"
#include "core/event/allocators.h"
#include "event.h"
#include "show/report/leaks/mappings.h"

struct heap_block {
	uint64_t size;
	uint32_t origin;     /* 0 if it came with a copy of the heap. */
	bool is_replacement; /* It lies where a block from before the attach did. */
};

struct heap {
	struct map blocks; /* By address. */
	/*
	 * The addresses of blocks that were freed but never seen to be made. An allocator soon
	 * hands them out again, so a cache that replaces its old entries gets them back, and does
	 * not grow.
	 */
	struct map older;
	struct map passed_on; /* Those that were given back, but not yet to free. */
	struct growth growth;
	struct mappings mappings;
	unsigned references;
	bool has_calls;
	uint64_t unknown; /* How many calls ended without our seeing what they made. */
};

struct heap *heap_new(void);
struct heap *heap_copy(const struct heap *heap);
void heap_release(struct heap *heap);

/*
 * A block is given back at the call's entry, since another thread may get its address before the
 * exit is seen. *moving is the thread's: it holds the block of an open realloc, which may yet fail.
 */
void heap_enter(struct heap *heap, const struct allocator *allocator, struct call *call,
		void **moving);

void heap_exit(struct heap *heap, const struct allocator *allocator, struct call *call,
	       void **moving, struct origins *origins);

#endif
