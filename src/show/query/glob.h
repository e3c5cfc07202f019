/* Globs on bytes, which may hold NULs and may be only the start of the real thing. */
#ifndef STRATA_QUERY_GLOB_H
#define STRATA_QUERY_GLOB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bytes {
	const uint8_t *start;
	size_t size;
};

/* The pattern has `*`, `?` and `[a-z]` or `[!a-z]`. `*` also matches '/'. */
bool glob_matches(struct bytes pattern, struct bytes text);

/* For a text that goes on after `start`. Each is false when in doubt. */
bool glob_must_match(struct bytes pattern, struct bytes start);
bool glob_must_fail(struct bytes pattern, struct bytes start);

/* How much of any text settles the matter, at most. SIZE_MAX if only the whole does. */
size_t glob_reach(struct bytes pattern);

#endif
