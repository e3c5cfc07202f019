/* Which description a call has. */
#ifndef STRATA_DESC_SIGNATURE_H
#define STRATA_DESC_SIGNATURE_H

#include "core/desc/tables.h"
#include "event.h"

struct function_signature {
	uint32_t type; /* In the tables of the symbol's ABI; 0 if there is none. */
	bool is_own;   /* It is from the symbol's own description. */
};

struct function_signature signature_of_symbol(const struct symbol *symbol);

/* Before its cases. The void type if it has none. */
const struct type *signature_of_call(const struct call *call);

/* Whether a system call takes a path with no dirfd before it: the working folder then matters. */
bool signature_has_bare_path(const struct tables *tables, const struct type *signature);

/* From now on, a built-in prototype of these outranks what the binary says of them. */
void signatures_prefer_prototypes(const char *functions);
bool signature_prefers_prototype(const struct symbol *symbol);

#endif
