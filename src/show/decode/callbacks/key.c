/* What keyctl takes and gives. */
#include "core/base/alloc.h"
#include "show/decode/walk.h"

static void emit_capabilities(struct walk *walk, const struct via *via, uint64_t index,
			      struct region *region)
{
	walk_value(walk, walk_type(walk, via->args[MIN(index, 2)]), region);
}

/* key_capabilities(type(byte 0), type(byte 1), type(later bytes)) */
CALLBACK(key_capabilities)
{
	walk_elements(walk, via, via->region->room, emit_capabilities);
}
