/* What keyctl takes and gives. */
#include "core/base/alloc.h"
#include "show/decode/walk.h"

static void emit_capabilities(struct walk *walk, const struct hooked *hooked, uint64_t index,
			      struct place *place)
{
	walk_value(walk, walk_type(walk, hooked->args[MIN(index, 2)]), place);
}

/* key_capabilities(type(byte 0), type(byte 1), type(later bytes)) */
HOOK(key_capabilities)
{
	walk_elements(walk, hooked, hooked->place->room, emit_capabilities);
}
