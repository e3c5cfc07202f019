/* Structs that are partly the program's question and partly the kernel's answer. */
#include "core/base/alloc.h"
#include "show/decode/call.h"
#include "show/decode/walk.h"

/* A call that has not returned has no exit to show. */
static enum phase phase_wanted(const struct walk *walk, const struct hooked *hooked)
{
	return walk->has_returned && hooked->args[0] ? AT_EXIT : AT_ENTRY;
}

/* Turns the walk to that phase, and returns where the value lay then. */
static struct place phase_enter(struct walk *walk, const struct hooked *hooked)
{
	walk->phase = phase_wanted(walk, hooked);
	if (hooked->place->phase == walk->phase)
		return *hooked->place;
	return place_at(walk, hooked->place->address, hooked->place->room);
}

/* as_of(phase): a field as it was then, whenever the rest of its struct was read. */
HOOK(as_of)
{
	enum phase outer = walk->phase;
	struct place place = phase_enter(walk, hooked);

	walk_value(walk, hooked->type, &place);
	walk->phase = outer;
}

/* fields_as_of(phase): the same for an inline struct. */
HOOK(fields_as_of)
{
	enum phase outer_phase = walk->phase;
	const struct scope *outer = walk->scope;
	struct scope scope = { tables_fields(walk->tables, hooked->type),
			       phase_enter(walk, hooked) };

	place_load(walk, &scope.place, MIN(scope.place.room, hooked->type->size));
	walk->scope = &scope;
	for (uint32_t i = 0; i < hooked->type->count; i++)
		walk_field(walk, &scope.fields[i]);
	walk->scope = outer;
	walk->phase = outer_phase;
}

/* target_as_of(phase), on an `inout` pointer: its target as it was then, even after a failure. */
HOOK(target_as_of)
{
	enum phase outer = walk->phase;

	walk->phase = phase_wanted(walk, hooked);
	walk_target(walk, walk_type(walk, hooked->type->inner), hooked->number);
	walk->phase = outer;
}

/* remembering(type(T)), on an `out` pointer: what showing T takes is read at entry, for later. */
HOOK(remembering)
{
	struct sink *sink = walk->sink;

	if (!walk->has_returned) {
		walk->sink = &no_sink;
		walk_value(walk, walk_type(walk, hooked->args[0]), hooked->place);
		walk->sink = sink;
	}
	walk_value(walk, hooked->type, hooked->place);
}
