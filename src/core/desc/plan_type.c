/* What to copy for numbers, pointers, structs, switches and hooks: see show/decode/walk.c. */
#include "core/desc/plan_walk.h"

static void plan_descriptor(struct planner *planner, const struct type *type,
			    const struct spot *spot)
{
	if ((type->format != NUMBER_FD && type->format != NUMBER_DIRFD) ||
	    !planner->needs->fd_paths || planner->phase != planner->now)
		return;
	if (planner->needs->allocation_sites && planner->now == AT_EXIT &&
	    !(planner->signature->traits & TRAIT_FUNCTION))
		routine_decline(planner->code);
	routine_capture(planner->code, PLAN_FD_PATH,
			type->size < 4 ? spot_scalar(planner, spot, type)
				       : spot_bits(planner, spot, 4),
			constant(0));
}

static void plan_flags(struct planner *planner, const struct type *type, const struct spot *spot)
{
	const struct field *flags = tables_fields(planner->tables, type);
	struct operand number = spot_scalar(planner, spot, type);

	for (uint32_t i = 0; i < type->count; i++) {
		if (!flags[i].type)
			continue;

		struct block block = block_open(planner->code);
		struct operand mask = plan_expr(planner, flags[i].location);

		plan_value(planner, planner_type(planner, flags[i].type),
			   spot_of_number(routine_apply(planner->code, PLAN_AND, number, mask)));
		block_settle(planner->code, &block);
	}
	plan_value(planner, planner_type(planner, type->inner), spot_of_number(number));
}

/* A number that changed is also shown as it was. */
static void plan_former(struct planner *planner, const struct type *type, struct spot spot)
{
	if (spot.kind != SPOT_MEMORY || spot.phase == AT_ENTRY || !(type->traits & TRAIT_SCALAR))
		return;
	spot.phase = AT_ENTRY;
	plan_value(planner, type, spot);
}

static void plan_output(struct planner *planner, const struct type *type, struct operand address)
{
	const struct type *target = planner_type(planner, type->inner);
	struct operand succeeded = planner->succeeded;
	struct routine *code = planner->code;

	planner->phase = AT_EXIT;

	struct operand is_filled = type->expr ? plan_expr(planner, type->expr) : succeeded;
	struct block filled = block_open(code);

	if (block_require(code, &filled, is_filled)) {
		planner->succeeded = type->expr ? succeeded : constant(true);
		plan_value(planner, target, spot_at(planner, address));
		if (type->format == DIRECTION_INOUT)
			plan_former(planner, target, spot_at(planner, address));
		planner->succeeded = succeeded;
	}
	block_settle(code, &filled);

	struct block unfilled = block_open(code);

	planner->phase = AT_ENTRY;
	if (type->format == DIRECTION_INOUT && block_forbid(code, &unfilled, is_filled))
		plan_value(planner, target, spot_at(planner, address));
	block_settle(code, &unfilled);
}

static void plan_pointer(struct planner *planner, const struct type *type, struct block *block,
			 struct operand address)
{
	const struct type *target = planner_type(planner, type->inner);
	struct spot spot = spot_at(planner, address);
	enum phase outer = planner->phase;

	if (!block_require(planner->code, block, address))
		return;
	if (type->format == DIRECTION_IN)
		plan_value(planner, target, spot);
	else if (planner->now == AT_EXIT)
		plan_output(planner, type, address);
	else if (type->format == DIRECTION_INOUT)
		spot_copy(planner, &spot, constant(target->size));
	planner->phase = outer;
}

struct operand plan_record_length(struct planner *planner, const struct type *type,
				  const struct spot *spot)
{
	const struct frame *outer = planner->frame;

	planner->frame = &(struct frame){ tables_fields(planner->tables, type), *spot };

	struct operand length = plan_expr(planner, type->expr);

	planner->frame = outer;
	return length;
}

/* The room that a struct gives its fields. */
static struct operand struct_room(struct planner *planner, const struct type *type,
				  const struct spot *spot)
{
	struct routine *code = planner->code;
	struct operand least = constant(type->min_size), size = constant(type->size);

	if (type->expr) {
		size = plan_record_length(planner, type, spot);
		size = routine_apply(code, PLAN_SUBTRACT, size,
				     routine_apply(code, PLAN_MIN, size, least));
		size = routine_apply(code, PLAN_ADD, size, least);
	} else if (type->traits & TRAIT_FLEXIBLE) {
		return spot->room;
	} else if (type->size == type->min_size) {
		return size;
	}
	return routine_apply(code, PLAN_MIN, spot->room, size);
}

static void plan_field_at(struct planner *planner, const struct field *field,
			  const struct spot *spot)
{
	plan_value(planner, planner_type(planner, field->type),
		   spot ? *spot : spot_of_field(planner, field));
}

/* Only the first of these fields that is shown. */
static void plan_first_field(struct planner *planner, const struct field *fields, uint32_t count)
{
	struct routine *code = planner->code;
	struct operand is_done = routine_variable(code, constant(false));

	for (const struct field *field = fields; field < fields + count; field++) {
		if (field->traits & FIELD_HIDDEN)
			continue;

		struct block block = block_open(code);

		block_forbid(code, &block, is_done);
		if (!field->condition ||
		    block_require(code, &block, plan_expr(planner, field->condition))) {
			plan_field_at(planner, field, NULL);
			routine_assign(code, is_done, constant(true));
		}
		block_close(code, &block);
		if (!field->condition)
			break;
	}
}

static void plan_struct(struct planner *planner, const struct type *type, struct spot spot)
{
	const struct frame *outer = planner->frame;
	struct frame frame = { tables_fields(planner->tables, type), spot };

	frame.spot.room = struct_room(planner, type, &spot);
	if (!type->expr && !(type->traits & TRAIT_FLEXIBLE))
		frame.spot.copied = UINT64_MAX;
	planner->frame = &frame;
	if (type->traits & TRAIT_BARE)
		plan_first_field(planner, frame.fields, type->count);
	else
		for (uint32_t i = 0; i < type->count; i++)
			plan_field(planner, &frame.fields[i]);
	planner->frame = outer;
}

/* `own` is where a field lies that names no place, or NULL. */
static void plan_field_or_own(struct planner *planner, const struct field *field,
			      const struct spot *own)
{
	struct block block = block_open(planner->code);
	uint8_t carried = planner->carried;

	if (!field->condition ||
	    block_require(planner->code, &block, plan_expr(planner, field->condition)))
		plan_field_at(planner, field, field->site == SITE_UNPLACED ? own : NULL);
	if (!block_settle(planner->code, &block))
		planner->carried = carried;
}

void plan_field(struct planner *planner, const struct field *field)
{
	if (!(field->traits & FIELD_HIDDEN))
		plan_field_or_own(planner, field, NULL);
}

static void plan_hook(struct planner *planner, const struct type *type, const struct spot *spot)
{
	if (type->format != HOOK_READS_STATED) {
		routine_decline(planner->code);
		return;
	}
	plan_expr_list(planner, type->expr);
	for (uint32_t i = 0; i < type->count; i++)
		plan_field_or_own(planner, tables_fields(planner->tables, type) + i, spot);
}

/* An arm that has no room gives way to the default. Returns the index of its body. */
static uint32_t plan_arm(struct planner *planner, struct choice *choice, const struct type *arm,
			 const struct type *fallback, const struct spot *spot)
{
	struct routine *outer = planner->code, body = { .taken = outer->taken };

	planner->code = &body;
	plan_value(planner, arm, *spot);

	struct block cramped = block_open(&body);

	if (arm != fallback &&
	    block_require(&body, &cramped,
			  routine_apply(&body, PLAN_BELOW, spot->room, constant(arm->min_size))))
		plan_value(planner, fallback, *spot);
	block_settle(&body, &cramped);
	planner->code = outer;
	routine_tidy(&body, 0);
	return choice_add_body(choice, &body, planner->arm_steps_max);
}

static void plan_switch(struct planner *planner, const struct type *type, const struct spot *spot)
{
	const struct type *fallback = planner_type(planner, type->inner);
	struct operand selector = plan_expr(planner, type->expr);
	struct choice choice = { 0 };
	uint32_t body = plan_arm(planner, &choice, fallback, fallback, spot);
	int64_t planned = type->inner;

	for (const struct entry *arm = NULL;
	     (arm = tables_next(planner->tables, type->owner, arm));) {
		if (arm->value != planned)
			body = plan_arm(planner, &choice, planner_type(planner, arm->value),
					fallback, spot);
		planned = arm->value;
		choice_add_arm(&choice, arm->key, body);
	}
	routine_choose(planner->code, selector, &choice);
}

/*
 * Copies what the decoder loads of a value. A struct that may fill a given room, such as a socket
 * address, is copied whole: that is cheaper than working out which parts of it count.
 */
static void plan_load(struct planner *planner, const struct type *type, struct spot *spot)
{
	bool fills_room = type->kind == TYPE_STRUCT && (type->traits & TRAIT_FLEXIBLE) &&
			  spot->kind == SPOT_MEMORY && !operand_is(spot->room, -1);
	struct operand size = constant(type->size);

	if (fills_room) {
		spot_copy(planner, spot, spot->room);
		spot->copied = UINT64_MAX;
	} else if (type->size > spot->copied) {
		spot_copy(planner, spot,
			  type->size == type->min_size
				  ? size
				  : routine_apply(planner->code, PLAN_MIN, spot->room, size));
		spot->copied = MAX(spot->copied, type->size);
	}
}

static void plan_loaded(struct planner *planner, const struct type *type, struct block *block,
			const struct spot *spot)
{
	const struct type *inner = planner_type(planner, type->inner);

	switch (type->kind) {
	case TYPE_VOID:
	case TYPE_UNKNOWN:
		break;
	case TYPE_NUMBER:
		plan_descriptor(planner, type, spot);
		break;
	case TYPE_FLAGS:
		plan_flags(planner, type, spot);
		break;
	case TYPE_POINTER:
		plan_pointer(planner, type, block, spot_scalar(planner, spot, type));
		break;
	case TYPE_STRUCT:
		plan_struct(planner, type, *spot);
		break;
	case TYPE_CHANGING:
		plan_former(planner, inner, *spot);
		plan_value(planner, inner, *spot);
		break;
	case TYPE_ENUM:
	case TYPE_WRAP:
		plan_value(planner, inner, *spot);
		break;
	case TYPE_HOOK:
		plan_hook(planner, type, spot);
		break;
	case TYPE_PRINTF:
		plan_varargs(planner, type);
		break;
	default:
		routine_decline(planner->code);
	}
}

static void plan_resolved(struct planner *planner, const struct type *type, struct block *block,
			  struct spot spot)
{
	if (!spot_require_room(planner, block, &spot, type->min_size))
		return;
	if (type->kind == TYPE_DATA) {
		plan_data(planner, type, spot);
	} else if (type->kind == TYPE_ARRAY) {
		plan_array(planner, type, spot);
	} else {
		plan_load(planner, type, &spot);
		plan_loaded(planner, type, block, &spot);
	}
}

void plan_value(struct planner *planner, const struct type *type, struct spot spot)
{
	struct block block = block_open(planner->code);

	if (!planner_descend(planner))
		return;
	for (; type->kind == TYPE_SIZED; type = planner_type(planner, type->inner))
		spot.room = routine_apply(planner->code, PLAN_MIN, spot.room,
					  plan_expr(planner, type->expr));
	if (type->kind == TYPE_SWITCH)
		plan_switch(planner, type, &spot);
	else
		plan_resolved(planner, type, &block, spot);
	block_settle(planner->code, &block);
	planner->depth--;
}
