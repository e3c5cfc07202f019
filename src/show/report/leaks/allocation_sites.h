/*
 * Which code made each block, mapping and descriptor. An origin is all that the captured data says
 * of where a call came from, and has a number. Origins with the same function and line, or with -k
 * the same stack, have one allocation site.
 */
#ifndef STRATA_REPORT_LEAKS_ALLOCATION_SITES_H
#define STRATA_REPORT_LEAKS_ALLOCATION_SITES_H

#include "core/base/intern.h"
#include "event.h"
#include "show/report/answer.h"

/* All zero is empty. */
struct origins {
	struct intern texts;
	struct buf scratch;
	bool by_stack;
};

/* The origin, never 0, of a call that has just returned. `name` is the call's. */
uint32_t origins_add(struct origins *origins, struct call *call, const char *name);

/* The origin of what `name` made with no call that could be seen. */
uint32_t origins_add_unseen(struct origins *origins, const char *name);

/* Whether what the allocation site called there is malloc or one of its kin. */
bool origin_calls_allocator(const struct origins *origins, uint32_t number);

/* What one origin holds. */
struct holding {
	uint32_t origin;
	uint64_t count, bytes;
	uint64_t growth; /* As in growth.h. It is 0 unless strata attached. */
};

struct held_descriptor {
	int fd;
	char *name;
};

struct allocation_site {
	uint64_t count, bytes;
	uint64_t growth;
	VEC(struct holding) holdings;
	VEC(struct held_descriptor) descriptors;
};

/* All zero is empty. */
struct allocation_sites {
	VEC(struct allocation_site) all;
	uint64_t count, bytes;
	uint64_t growth;
	struct intern keys; /* By index in `all`, until they are ranked. */
};

/* Returns the origin's allocation site, which is good until the next is added. */
struct allocation_site *allocation_sites_add(struct allocation_sites *sites,
					     struct origins *origins, struct holding holding);

/* Puts first what grew most, and then the greatest. Nothing can be added afterwards. */
void allocation_sites_rank(struct allocation_sites *sites);

/* In text: the rest of the allocation site's line, and further lines that start at `column`. */
void allocation_site_print(const struct allocation_site *site, const struct origins *origins,
			   struct answer *answer, unsigned column);

/* In JSON: the members that identify it. */
void allocation_site_print_json(const struct allocation_site *site, const struct origins *origins,
				struct answer *answer);

#endif
