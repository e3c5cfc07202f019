/* Numbers for runs of bytes: equal runs get the same one, counting from 0. All zero is empty. */
#ifndef STRATA_BASE_INTERN_H
#define STRATA_BASE_INTERN_H

#include "core/base/alloc.h"
#include "core/base/map.h"

struct interned {
	uint32_t number;
	size_t size;
	char bytes[];
};

struct intern {
	VEC(struct interned *) texts; /* By number. They never move. */
	struct map by_hash;           /* If a hash is taken, the next key that is free serves. */
};

uint32_t intern_add(struct intern *intern, const void *bytes, size_t size);

/* A copy of `text` that lasts as long as the table. Equal texts get the same one. */
const char *intern_string(struct intern *intern, const char *text);

void intern_free(struct intern *intern);

#endif
