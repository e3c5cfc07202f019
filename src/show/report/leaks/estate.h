/* What the report `leaks` gathers, for print.c to print. */
#ifndef STRATA_REPORT_LEAKS_ESTATE_H
#define STRATA_REPORT_LEAKS_ESTATE_H

#include "show/report/leaks/allocation_sites.h"

/* What a process held when it ended, or when the trace did. */
struct estate {
	int32_t pid;
	char *name;
	size_t order;
	bool has_exited, has_calls;
	bool lacks_survey; /* It used io_uring, and its descriptors could not be listed. */
	struct allocation_sites blocks, mappings, descriptors;
	struct holding inherited;
};

struct estates {
	VEC(struct estate) all;
	struct origins origins;
	uint64_t unknown; /* Allocations whose results are missing. */
	bool has_attached;
	bool has_heap, has_mappings; /* A saved run may lack the calls for either. */
};

void estates_print(struct estates *estates, struct answer *answer);

#endif
