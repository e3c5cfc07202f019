/* Decides where the arguments and results of a Go function are. */
#include "capture/symbols/go_locations.h"

#include "capture/symbols/doubts.h"
#include "capture/symbols/gotable.h"

/* The kinds of location that Go hands out apart from each other. */
enum { GO_INTEGERS = 1, GO_VECTORS = 2, GO_STACK = 4 };

static unsigned go_kinds_of(const struct location *location)
{
	uint64_t registers = location_registers(location);

	return (registers & ((1ULL << BASE_VECTOR) - 1) ? GO_INTEGERS : 0) |
	       (registers >> BASE_VECTOR ? GO_VECTORS : 0) |
	       (location->kind == LOCATION_MEMORY ? GO_STACK : 0);
}

/* Go's locations name the right registers, though often for the wrong members of a struct. */
static struct location go_stated_location(const struct convention *convention,
					  const struct parameter *argument)
{
	const struct statement *stated = &argument->stated;

	/* The address of a struct may be that of its first member that is used. */
	if (stated->location.kind == LOCATION_MEMORY &&
	    argument->conventional.kind == LOCATION_MEMORY &&
	    ((argument->shape.count == 1 && !argument->shape.is_record) ||
	     stated->location.pieces->offset == argument->conventional.pieces->offset))
		return location_in_memory(stated->location.pieces->base,
					  stated->location.pieces->offset);
	return convention_go_in(convention, &argument->shape, stated->registers);
}

/*
 * Go never strays from its convention, but DWARF leaves out some parameters, such as those named _.
 * The size in the runtime's table tells, unless they fit into padding. An argument that is stated
 * where the convention puts it shows that none of its kind was left out before it.
 */
void go_locations_judge(struct signature *signature, const struct convention *convention,
			struct image *image, uint64_t entry)
{
	const struct go_function *go = gotable_find(image, entry);
	uint64_t word = abi_word_size(convention->abi);
	bool is_whole =
		go && !convention->is_lost &&
		(go->argument_bytes + word - 1) / word * word == convention_go_bytes(convention);
	bool has_padding =
		!is_whole || convention->go_value_bytes < convention_go_bytes(convention);
	uint64_t shared = shared_registers(&signature->arguments);
	unsigned confirmed = has_padding ? 0 : GO_INTEGERS | GO_VECTORS | GO_STACK;

	for (size_t i = signature->arguments.all.count; i-- > 0;) {
		struct parameter *argument = &signature->arguments.all.items[i];
		const struct location *conventional = &argument->conventional;

		/* A parameter that is set to another is stated in that one's register. */
		if (!(argument->stated.registers & shared))
			argument->location = go_stated_location(convention, argument);
		if (!is_located(&argument->location)) {
			if (is_whole && !(go_kinds_of(conventional) & ~confirmed))
				argument->location = *conventional;
		} else if (location_registers(&argument->location) ==
				   location_registers(conventional) &&
			   argument->location.pieces->offset == conventional->pieces->offset) {
			confirmed |= go_kinds_of(conventional);
		} else {
			is_whole = false;
		}
	}
	signature->is_variadic |= !is_whole;
	VEC_FOR_EACH (result, &signature->results.all)
		if (is_whole)
			result->location = result->conventional;
}
