/*
 * Reads the tree that libiberty makes of a name. Its header can't be included beside
 * core/base/alloc.h.
 */
#include "capture/symbols/mangled.h"

#include <libiberty/demangle.h>
#include <stdlib.h>

static const struct demangle_component *right_of(const struct demangle_component *part,
						 enum demangle_component_type type)
{
	return part && part->type == type ? part->u.s_binary.right : NULL;
}

size_t mangled_parameter_count(const char *name)
{
	void *memory = NULL;
	const struct demangle_component *whole =
		cplus_demangle_v3_components(name, DMGL_PARAMS, &memory);
	const struct demangle_component *type = right_of(whole, DEMANGLE_COMPONENT_TYPED_NAME);
	size_t count = 0;

	for (const struct demangle_component *list =
		     right_of(type, DEMANGLE_COMPONENT_FUNCTION_TYPE);
	     list && list->type == DEMANGLE_COMPONENT_ARGLIST; list = list->u.s_binary.right)
		count += list->u.s_binary.left &&
			 list->u.s_binary.left->type != DEMANGLE_COMPONENT_PACK_EXPANSION;
	free(memory);
	return count;
}
