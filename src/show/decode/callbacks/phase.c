/* Structs that are partly the program's question and partly the kernel's answer. */
#include "core/base/alloc.h"
#include "show/decode/call.h"
#include "show/decode/walk.h"

/* A call that has not returned has no exit to show. */
static enum phase phase_wanted(const struct walk *walk, const struct via *via)
{
	return walk->has_returned && via->args[0] ? AT_EXIT : AT_ENTRY;
}

/* Turns the walk to that phase, and returns where the value lay then. */
static struct region phase_enter(struct walk *walk, const struct via *via)
{
	walk->phase = phase_wanted(walk, via);
	if (via->region->phase == walk->phase)
		return *via->region;
	return region_at(walk, via->region->address, via->region->room);
}

/* as_of(phase): a field as it was then, whenever the rest of its struct was read. */
CALLBACK(as_of)
{
	enum phase outer = walk->phase;
	struct region region = phase_enter(walk, via);

	walk_value(walk, via->type, &region);
	walk->phase = outer;
}

/* fields_as_of(phase): the same for an inline struct. */
CALLBACK(fields_as_of)
{
	enum phase outer_phase = walk->phase;
	const struct scope *outer = walk->scope;
	struct scope scope = { tables_fields(walk->tables, via->type), phase_enter(walk, via) };

	region_load(walk, &scope.region, MIN(scope.region.room, via->type->size));
	walk->scope = &scope;
	for (uint32_t i = 0; i < via->type->count; i++)
		walk_field(walk, &scope.fields[i]);
	walk->scope = outer;
	walk->phase = outer_phase;
}

/* target_as_of(phase), on an `inout` pointer: its target as it was then, even after a failure. */
CALLBACK(target_as_of)
{
	enum phase outer = walk->phase;

	walk->phase = phase_wanted(walk, via);
	walk_target(walk, walk_type(walk, via->type->inner), via->number);
	walk->phase = outer;
}

/* remembering(type(T)), on an `out` pointer: what showing T takes is read at entry, for later. */
CALLBACK(remembering)
{
	struct sink *sink = walk->sink;

	if (!walk->has_returned) {
		walk->sink = &no_sink;
		walk_value(walk, walk_type(walk, via->args[0]), via->region);
		walk->sink = sink;
	}
	walk_value(walk, via->type, via->region);
}
