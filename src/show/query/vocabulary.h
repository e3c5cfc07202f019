/* Holds what the user wrote against the descriptions of the calls that are traced. */
#ifndef STRATA_QUERY_VOCABULARY_H
#define STRATA_QUERY_VOCABULARY_H

#include "core/desc/syscalls.h"
#include "show/query/condition.h"

struct vocabulary {
	enum abi machine;
	const struct syscall_set *syscalls;
	VEC(const struct symbol *) symbols; /* By id: those met so far, or NULL. */
	bool lacks_unfired; /* A saved run does not describe the events that never fired. */
};

/* Whether -s would cut the field in some call. */
bool vocabulary_cuts(const struct vocabulary *vocabulary, const struct selector *field);

/* The mistake in a field that no call has. With `wants_number`, also in one that is never that. */
struct mistake vocabulary_check_field(const struct vocabulary *vocabulary,
				      const struct selector *field, bool wants_number);

/* The first field, constant or name of a call that can't occur. */
struct mistake vocabulary_check(const struct vocabulary *vocabulary,
				const struct condition *condition);

#endif
