/*
 * Who made what. A place is all that the evidence says of where a call came from, and has a number.
 * Places with the same function and line, or with -k the same stack, have one maker.
 */
#ifndef STRATA_REPORT_LEAKS_MAKERS_H
#define STRATA_REPORT_LEAKS_MAKERS_H

#include "base/intern.h"
#include "event.h"
#include "report/answer.h"

/* All zero is empty. */
struct places {
	struct intern texts;
	struct buf scratch;
	bool by_stack;
};

/* The place, never 0, of a call that has just returned. `name` is the call's. */
uint32_t places_add(struct places *places, struct call *call, const char *name);

/* The place of what `name` made with no call that could be seen. */
uint32_t places_add_unseen(struct places *places, const char *name);

/* Whether what the maker called there is malloc or one of its kin. */
bool place_calls_allocator(const struct places *places, uint32_t number);

/* What one place holds. */
struct holding {
	uint32_t place;
	uint64_t count, bytes;
	uint64_t growth; /* As in growth.h. It is 0 unless strata attached. */
};

struct held_descriptor {
	int fd;
	char *name;
};

struct maker {
	uint64_t count, bytes;
	uint64_t growth;
	VEC(struct holding) holdings;
	VEC(struct held_descriptor) descriptors;
};

/* All zero is empty. */
struct makers {
	VEC(struct maker) all;
	uint64_t count, bytes;
	uint64_t growth;
	struct intern keys; /* By index in `all`, until they are ranked. */
};

/* Returns the place's maker, which is good until the next is added. */
struct maker *makers_add(struct makers *makers, struct places *places, struct holding holding);

/* Puts first what grew most, and then the greatest. Nothing can be added afterwards. */
void makers_rank(struct makers *makers);

/* In text: the rest of the maker's line, and further lines that start at `column`. */
void maker_print(const struct maker *maker, const struct places *places, struct answer *answer,
		 unsigned column);

/* In JSON: the members that say who it is. */
void maker_print_json(const struct maker *maker, const struct places *places,
		      struct answer *answer);

#endif
