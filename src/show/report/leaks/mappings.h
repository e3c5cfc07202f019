/*
 * The anonymous mappings of an address space, kept up from mmap, munmap and mremap. Those of files
 * are followed too, since a loader lays a library's .bss over one, and that is no leak.
 */
#ifndef STRATA_REPORT_LEAKS_MAPPINGS_H
#define STRATA_REPORT_LEAKS_MAPPINGS_H

#include "show/report/leaks/allocation_sites.h"
#include "show/report/leaks/growth.h"
#include "show/report/model/processes.h"

/* The calls that it needs, as a SET, and those of them that have an allocation site. */
#define MAPPING_ALLOCATION_SITES "mmap*,mremap"
#define MAPPING_CALLS MAPPING_ALLOCATION_SITES ",munmap"

struct range {
	uint64_t start, end;
	uint32_t origin; /* 0 if it is not counted: a file's, the allocator's or a parent's. */
	bool is_file;
};

/* All zero is empty. */
struct mappings {
	VEC(struct range) ranges; /* In order, with no overlap. */
	struct growth growth;
};

/* Call this for each system call. What the allocator maps is counted as its blocks instead. */
void mappings_take(struct mappings *mappings, struct event_context *context,
		   struct origins *origins, bool is_allocators);
void mappings_free(struct mappings *mappings);

#endif
