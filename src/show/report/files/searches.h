/*
 * Folds the misses of a search along a path into one entry: what was sought, and where it was
 * found. No call says that it is part of a search, so this goes by names. A thread's misses for one
 * name are a search, which ends when that name is found, or when the thread has turned to others.
 */
#ifndef STRATA_REPORT_FILES_SEARCHES_H
#define STRATA_REPORT_FILES_SEARCHES_H

#include "core/base/intern.h"

struct search {
	char *sought;      /* The end that all its paths have in common. */
	const char *found; /* Or NULL. */
	uint64_t misses, time_ns;
	VEC(const char *) tried; /* Each once, in order. */
	struct map tried_set;
};

/* All zero is empty. */
struct searches {
	VEC(struct search *) all; /* One for each pair of `sought` and `found`. */
	struct intern pairs;
};

/* A thread's searches that have not ended. */
struct trail;

/*
 * `*trail` starts as NULL. Paths must last as long as the searches, and equal paths must be the
 * same pointer.
 */
void searches_miss(struct searches *searches, struct trail **trail, const char *path,
		   uint64_t time_ns);
void searches_hit(struct searches *searches, struct trail *trail, const char *path);
void searches_give_up(struct searches *searches, struct trail **trail);

#endif
