/* The walk over types that hold other types: pointers, structs, switches and callbacks. */
#include "show/decode/walk.h"

#include "core/base/alloc.h"

/* A callback may open two groups at each level. */
enum { WALK_DEPTH_MAX = GROUP_DEPTH_MAX / 4 };

const struct type *type_resolve(struct walk *walk, const struct type *type, struct region *region)
{
	for (;;) {
		uint32_t next = type->inner;

		if (type->kind == TYPE_SIZED) {
			uint64_t room = walk_evaluate(walk, type->expr);

			region->room = MIN(region->room, room);
		} else if (type->kind == TYPE_SWITCH) {
			const struct entry *arm = tables_find(walk->tables, type->owner,
							      walk_evaluate(walk, type->expr));

			if (arm && walk_type(walk, arm->value)->min_size <= region->room)
				next = arm->value;
		} else {
			return type;
		}
		type = walk_type(walk, next);
	}
}

static struct region region_at_entry(const struct region *region)
{
	return (struct region){ .room = region->room,
				.address = region->address,
				.phase = AT_ENTRY };
}

static void walk_given(struct walk *walk, const struct type *type, struct region *region)
{
	struct region former = region_at_entry(region);
	bool is_known = region->phase != AT_ENTRY && region_load(walk, &former, type->size);

	walk_value(walk, type, is_known ? &former : region);
}

static void walk_changing(struct walk *walk, const struct type *type, struct region *region)
{
	struct region former = region_at_entry(region);
	uint64_t before, after;

	if (region->phase == AT_ENTRY || !region_number(walk, &former, type, &before) ||
	    !region_number(walk, region, type, &after) || before == after) {
		walk_value(walk, type, region);
		return;
	}
	emit_open(walk, GROUP_CHANGE);
	emit_key(walk, "before");
	walk_value(walk, type, &former);
	emit_key(walk, "after");
	walk_value(walk, type, region);
	emit_close(walk, GROUP_CHANGE);
}

static void walk_counted_data(struct walk *walk, const struct type *type, struct region *region)
{
	walk_data(walk, type->format, region,
		  type->expr ? (uint64_t)walk_evaluate(walk, type->expr) : UINT64_MAX);
}

static void target_walk(struct walk *walk, const struct type *type, uint64_t address, bool changes)
{
	struct region region = region_at(walk, address, UINT64_MAX);

	if (address && type->kind == TYPE_DATA) {
		walk_counted_data(walk, type, &region);
		return;
	}
	if (address)
		type = type_resolve(walk, type, &region);
	if (!address || region.room < type->min_size || type->kind == TYPE_VOID ||
	    (walk->style->is_shallow && type_core(walk->tables, type)->kind != TYPE_DATA)) {
		emit_number(walk, NUMBER_POINTER, address);
	} else if (!(type->traits & TRAIT_SCALAR) || !region_load(walk, &region, type->size)) {
		walk_value(walk, type, &region);
	} else {
		emit_wrap_open(walk, "[");
		(changes ? walk_changing : walk_value)(walk, type, &region);
		emit_wrap_close(walk, "]");
	}
}

void walk_target(struct walk *walk, const struct type *type, uint64_t address)
{
	target_walk(walk, type, address, false);
}

bool pointer_is_filled(struct walk *walk, const struct type *type)
{
	return walk->has_returned &&
	       (type->expr ? walk_evaluate(walk, type->expr) : !walk->has_failed);
}

static void walk_pointer(struct walk *walk, const struct type *type, uint64_t address)
{
	const struct type *target = walk_type(walk, type->inner);
	enum phase outer = walk->phase;

	if (type->format == DIRECTION_IN) {
		target_walk(walk, target, address, false);
		return;
	}
	if (type->format == DIRECTION_INOUT && !walk->has_returned && address)
		captured_memory(walk->captured, AT_ENTRY, address, target->size);
	walk->phase = AT_EXIT;
	if (pointer_is_filled(walk, type)) {
		target_walk(walk, target, address, type->format == DIRECTION_INOUT);
	} else if (type->format == DIRECTION_INOUT && walk->has_returned) {
		walk->phase = AT_ENTRY;
		target_walk(walk, target, address, false);
	} else {
		emit_number(walk, NUMBER_POINTER, address);
	}
	walk->phase = outer;
}

uint64_t record_length(struct walk *walk, const struct type *type, const struct region *region)
{
	const struct scope *outer = walk->scope;

	walk->scope = &(struct scope){ tables_fields(walk->tables, type), *region };

	uint64_t length = walk_evaluate(walk, type->expr);

	walk->scope = outer;
	return length;
}

/* What can't be read is not known to be zero. */
static bool field_is_zero(struct walk *walk, const struct field *field)
{
	struct scratch scratch;
	struct region region = field_region(walk, field, &scratch);
	const struct type *type = walk_type(walk, field->type);
	struct region former = region_at_entry(&region);
	uint64_t size = MIN(type->size, region.room);

	if (type->kind == TYPE_CHANGING && type->format == CHANGING_GIVEN &&
	    region.phase != AT_ENTRY && region_load(walk, &former, size))
		return region_is_zero(&former, size);
	return region_load(walk, &region, size) && region_is_zero(&region, size);
}

bool field_is_shown(struct walk *walk, const struct field *field)
{
	return !(field->traits & FIELD_HIDDEN) &&
	       (!field->condition || walk_evaluate(walk, field->condition)) &&
	       !((field->traits & FIELD_OPTIONAL) && field_is_zero(walk, field));
}

/* Sends a loaded struct's fields. True if some were left out for want of -v. */
static bool struct_walk_fields(struct walk *walk, const struct type *type,
			       const struct region *region)
{
	const struct scope *outer = walk->scope;
	struct scope scope = { tables_fields(walk->tables, type), *region };
	bool was_unabridged = walk->is_unabridged, is_abridged = false;

	if (type->expr)
		scope.region.room =
			MIN(region->room, MAX(type->min_size, record_length(walk, type, region)));
	else if (!(type->traits & TRAIT_FLEXIBLE))
		scope.region.room = MIN(region->room, type->size);
	walk->scope = &scope;
	for (const struct field *field = scope.fields; field < scope.fields + type->count;
	     field++) {
		bool needs_verbose = (field->traits & FIELD_VERBOSE) && !walk->style->verbose;

		if (needs_verbose && walk->sink->glue) {
			is_abridged = true;
			continue;
		}
		walk->is_unabridged = was_unabridged || needs_verbose;
		if (!(type->traits & TRAIT_BARE)) {
			walk_field(walk, field);
		} else if (field_is_shown(walk, field)) {
			struct scratch scratch;
			struct region member = field_region(walk, field, &scratch);

			walk_value(walk, walk_type(walk, field->type), &member);
			break;
		}
	}
	walk->is_unabridged = was_unabridged;
	walk->scope = outer;
	return is_abridged;
}

static void walk_struct(struct walk *walk, const struct type *type, struct region *region)
{
	if (type->traits & TRAIT_BARE) {
		struct_walk_fields(walk, type, region);
		return;
	}
	emit_open(walk, GROUP_STRUCT);
	if (struct_walk_fields(walk, type, region))
		emit_more(walk, NULL);
	emit_close(walk, GROUP_STRUCT);
}

bool type_is_address(const struct walk *walk, const struct type *type)
{
	type = type_core(walk->tables, type);
	return type->kind == TYPE_POINTER || type->kind == TYPE_UNKNOWN ||
	       (type->kind == TYPE_NUMBER && type->format == NUMBER_POINTER);
}

static void walk_callback(struct walk *walk, const struct type *type, struct region *region)
{
	struct via via = { .type = walk_type(walk, type->inner), .region = region };

	if (type->traits & TRAIT_SCALAR)
		region_number(walk, region, type, &via.number);
	if (walk->style->is_shallow && via.type->kind == TYPE_NUMBER &&
	    via.type->format == NUMBER_POINTER) {
		emit_number(walk, NUMBER_POINTER, via.number);
		return;
	}
	walk_evaluate_list(walk, type->expr, via.args);
	callbacks[walk->tables->abi][type->owner](walk, &via);
}

static void walk_wrap(struct walk *walk, const struct type *type, struct region *region)
{
	if (type->owner && walk->style->constants) {
		walk_raw_form(walk, walk_type(walk, type->inner), walk_type(walk, type->owner),
			      region);
		return;
	}
	emit_wrap_open(walk, tables_text(walk->tables, type->text));
	walk_value(walk, walk_type(walk, type->inner), region);
	emit_wrap_close(walk, tables_text(walk->tables, type->text_after));
}

static void walk_loaded(struct walk *walk, const struct type *type, struct region *region)
{
	switch (type->kind) {
	case TYPE_NUMBER:
	case TYPE_ENUM:
	case TYPE_FLAGS:
		if (type->size > 8)
			walk_long_number(walk, type, region);
		else
			walk_number(walk, type, region_scalar(region, 0, type));
		break;
	case TYPE_POINTER:
		walk_pointer(walk, type, region_scalar(region, 0, type));
		break;
	case TYPE_STRUCT:
		walk_struct(walk, type, region);
		break;
	case TYPE_WRAP:
		walk_wrap(walk, type, region);
		break;
	case TYPE_CHANGING:
		(type->format == CHANGING_GIVEN ? walk_given : walk_changing)(
			walk, walk_type(walk, type->inner), region);
		break;
	case TYPE_CALLBACK:
		walk_callback(walk, type, region);
		break;
	case TYPE_PRINTF:
		walk_varargs(walk, type);
		break;
	default:
		emit_value(walk, &(struct value){ .kind = VALUE_UNKNOWN });
	}
}

void walk_value(struct walk *walk, const struct type *type, struct region *region)
{
	type = type_resolve(walk, type, region);
	walk->steps++;
	if (walk->depth >= WALK_DEPTH_MAX || walk_is_spent(walk) || type->min_size > region->room) {
		emit_value(walk, &(struct value){ .kind = VALUE_UNKNOWN });
		return;
	}
	walk->depth++;
	if (type->kind == TYPE_DATA)
		walk_counted_data(walk, type, region);
	else if (type->kind == TYPE_ARRAY)
		walk_array(walk, type, region, walk_element_limit(walk));
	else if (region_load(walk, region, MIN(type->size, region->room)))
		walk_loaded(walk, type, region);
	else
		emit_unreadable(walk, region);
	walk->depth--;
}

static void walk_inline(struct walk *walk, const struct field *field, const struct type *type,
			struct region *region)
{
	bool is_loaded = region_load(walk, region, MIN(type->size, region->room));

	if (is_loaded && type->kind == TYPE_STRUCT && !(type->traits & TRAIT_BARE) &&
	    walk->depth < WALK_DEPTH_MAX && !walk_is_spent(walk)) {
		walk->depth++;
		if (struct_walk_fields(walk, type, region))
			emit_more(walk, NULL);
		walk->depth--;
		return;
	}
	if (!is_loaded || type->kind != TYPE_CALLBACK)
		walk->sink->key(walk->sink, tables_text(walk->tables, field->name), field->traits);
	walk_value(walk, type, region);
}

/* Kept out of line, so that a simple field does not pay for its stack frame. */
__attribute__((noinline)) static void walk_placed_field(struct walk *walk,
							const struct field *field)
{
	struct scratch scratch;
	struct region region = field_region(walk, field, &scratch);
	const struct type *type = type_resolve(walk, walk_type(walk, field->type), &region);
	bool is_in_room =
		field->site != SITE_OFFSET || (region.room && type->min_size <= region.room);

	if (!is_in_room || type->kind == TYPE_VOID)
		return;
	if (field->traits & FIELD_INLINE) {
		walk_inline(walk, field, type, &region);
		return;
	}

	/* A field is bare where its usual form names it, which its raw form does not. */
	bool is_raw = walk->style->constants && type->kind == TYPE_WRAP && type->owner;

	walk->sink->key(walk->sink, tables_text(walk->tables, field->name),
			field->traits & ~(is_raw ? FIELD_BARE : 0));
	walk_value(walk, type, &region);
}

void walk_field(struct walk *walk, const struct field *field)
{
	const struct type *type = walk_type(walk, field->type);

	if (++walk->steps >= WALK_STEPS_MAX || !field_is_shown(walk, field))
		return;

	bool is_simple = type->kind <= TYPE_POINTER && (type->traits & TRAIT_SCALAR);
	uint64_t number;

	if (is_simple && field_is_at_hand(walk, field)) {
		number = field_at_hand(walk, field);
	} else if (is_simple && field->site == SITE_VALUE) {
		number = number_narrow(walk_evaluate(walk, field->location), type->size, false);
	} else {
		walk_placed_field(walk, field);
		return;
	}
	walk->sink->key(walk->sink, tables_text(walk->tables, field->name), field->traits);
	if (type->kind == TYPE_POINTER)
		walk_pointer(walk, type, number);
	else
		walk_number(walk, type, number);
}
