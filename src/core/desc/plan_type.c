/* What to copy for numbers, pointers, structs, switches and callbacks: see show/decode/walk.c. */
#include "core/desc/plan_walk.h"

static void plan_descriptor(struct planner *planner, const struct type *type,
			    const struct region *region)
{
	if ((type->format != NUMBER_FD && type->format != NUMBER_DIRFD) ||
	    !planner->needs->fd_paths || planner->phase != planner->now)
		return;
	if (planner->needs->allocation_sites && planner->now == AT_EXIT &&
	    !(planner->signature->traits & TRAIT_FUNCTION))
		routine_decline(planner->code);
	routine_capture(planner->code, PLAN_FD_PATH,
			type->size < 4 ? region_scalar(planner, region, type)
				       : region_bits(planner, region, 4),
			constant(planner->needs->fd_details));
}

static void plan_flags(struct planner *planner, const struct type *type,
		       const struct region *region)
{
	const struct field *flags = tables_fields(planner->tables, type);
	struct operand number = region_scalar(planner, region, type);

	for (uint32_t i = 0; i < type->count; i++) {
		if (!flags[i].type)
			continue;

		struct clause clause = clause_open(planner->code);
		struct operand mask = plan_expr(planner, flags[i].location);

		plan_value(planner, planner_type(planner, flags[i].type),
			   region_of_number(routine_apply(planner->code, PLAN_AND, number, mask)));
		clause_settle(planner->code, &clause);
	}
	plan_value(planner, planner_type(planner, type->inner), region_of_number(number));
}

/* A number that changed is also shown as it was. */
static void plan_former(struct planner *planner, const struct type *type, struct region region)
{
	if (region.kind != REGION_MEMORY || region.phase == AT_ENTRY ||
	    !(type->traits & TRAIT_SCALAR))
		return;
	region.phase = AT_ENTRY;
	plan_value(planner, type, region);
}

static void plan_output(struct planner *planner, const struct type *type, struct operand address)
{
	const struct type *target = planner_type(planner, type->inner);
	struct operand succeeded = planner->succeeded;
	struct routine *code = planner->code;

	planner->phase = AT_EXIT;

	struct operand is_filled = type->expr ? plan_expr(planner, type->expr) : succeeded;
	struct clause filled = clause_open(code);

	if (clause_require(code, &filled, is_filled)) {
		planner->succeeded = type->expr ? succeeded : constant(true);
		plan_value(planner, target, region_at(planner, address));
		if (type->format == DIRECTION_INOUT)
			plan_former(planner, target, region_at(planner, address));
		planner->succeeded = succeeded;
	}
	clause_settle(code, &filled);

	struct clause unfilled = clause_open(code);

	planner->phase = AT_ENTRY;
	if (type->format == DIRECTION_INOUT && clause_forbid(code, &unfilled, is_filled))
		plan_value(planner, target, region_at(planner, address));
	clause_settle(code, &unfilled);
}

static void plan_pointer(struct planner *planner, const struct type *type, struct clause *clause,
			 struct operand address)
{
	const struct type *target = planner_type(planner, type->inner);
	struct region region = region_at(planner, address);
	enum phase outer = planner->phase;

	if (!clause_require(planner->code, clause, address))
		return;
	if (type->format == DIRECTION_IN)
		plan_value(planner, target, region);
	else if (planner->now == AT_EXIT)
		plan_output(planner, type, address);
	else if (type->format == DIRECTION_INOUT)
		region_copy(planner, &region, constant(target->size));
	planner->phase = outer;
}

struct operand plan_record_length(struct planner *planner, const struct type *type,
				  const struct region *region)
{
	const struct scope *outer = planner->scope;

	planner->scope = &(struct scope){ tables_fields(planner->tables, type), *region };

	struct operand length = plan_expr(planner, type->expr);

	planner->scope = outer;
	return length;
}

/* The room that a struct gives its fields. */
static struct operand struct_room(struct planner *planner, const struct type *type,
				  const struct region *region)
{
	struct routine *code = planner->code;
	struct operand least = constant(type->min_size), size = constant(type->size);

	if (type->expr) {
		size = plan_record_length(planner, type, region);
		size = routine_apply(code, PLAN_SUBTRACT, size,
				     routine_apply(code, PLAN_MIN, size, least));
		size = routine_apply(code, PLAN_ADD, size, least);
	} else if (type->traits & TRAIT_FLEXIBLE) {
		return region->room;
	} else if (type->size == type->min_size) {
		return size;
	}
	return routine_apply(code, PLAN_MIN, region->room, size);
}

static void plan_field_at(struct planner *planner, const struct field *field,
			  const struct region *region)
{
	plan_value(planner, planner_type(planner, field->type),
		   region ? *region : region_of_field(planner, field));
}

/* Only the first of these fields that is shown. */
static void plan_first_field(struct planner *planner, const struct field *fields, uint32_t count)
{
	struct routine *code = planner->code;
	struct operand is_done = routine_variable(code, constant(false));

	for (const struct field *field = fields; field < fields + count; field++) {
		if (field->traits & FIELD_HIDDEN)
			continue;

		struct clause clause = clause_open(code);

		clause_forbid(code, &clause, is_done);
		if (!field->condition ||
		    clause_require(code, &clause, plan_expr(planner, field->condition))) {
			plan_field_at(planner, field, NULL);
			routine_assign(code, is_done, constant(true));
		}
		clause_close(code, &clause);
		if (!field->condition)
			break;
	}
}

static void plan_struct(struct planner *planner, const struct type *type, struct region region)
{
	const struct scope *outer = planner->scope;
	struct scope scope = { tables_fields(planner->tables, type), region };

	scope.region.room = struct_room(planner, type, &region);
	if (!type->expr && !(type->traits & TRAIT_FLEXIBLE))
		scope.region.copied = UINT64_MAX;
	planner->scope = &scope;
	if (type->traits & TRAIT_BARE)
		plan_first_field(planner, scope.fields, type->count);
	else
		for (uint32_t i = 0; i < type->count; i++)
			plan_field(planner, &scope.fields[i]);
	planner->scope = outer;
}

/* `own` is where a field lies that has no location, or NULL. */
static void plan_field_or_own(struct planner *planner, const struct field *field,
			      const struct region *own)
{
	struct clause clause = clause_open(planner->code);
	uint8_t carried = planner->carried;

	if (!field->condition ||
	    clause_require(planner->code, &clause, plan_expr(planner, field->condition)))
		plan_field_at(planner, field, field->site == SITE_UNPLACED ? own : NULL);
	if (!clause_settle(planner->code, &clause))
		planner->carried = carried;
}

void plan_field(struct planner *planner, const struct field *field)
{
	if (!(field->traits & FIELD_HIDDEN))
		plan_field_or_own(planner, field, NULL);
}

static void plan_callback(struct planner *planner, const struct type *type,
			  const struct region *region)
{
	if (type->format != CALLBACK_READS_STATED) {
		routine_decline(planner->code);
		return;
	}
	plan_expr_list(planner, type->expr);
	for (uint32_t i = 0; i < type->count; i++)
		plan_field_or_own(planner, tables_fields(planner->tables, type) + i, region);
}

/* An arm that has no room gives way to the default. Returns the index of its body. */
static uint32_t plan_arm(struct planner *planner, struct choice *choice, const struct type *arm,
			 const struct type *fallback, const struct region *region)
{
	struct routine *outer = planner->code, body = { .taken = outer->taken };

	planner->code = &body;
	plan_value(planner, arm, *region);

	struct clause cramped = clause_open(&body);

	if (arm != fallback &&
	    clause_require(&body, &cramped,
			   routine_apply(&body, PLAN_BELOW, region->room, constant(arm->min_size))))
		plan_value(planner, fallback, *region);
	clause_settle(&body, &cramped);
	planner->code = outer;
	routine_tidy(&body, 0);
	return choice_add_body(choice, &body, planner->arm_steps_max);
}

static void plan_switch(struct planner *planner, const struct type *type,
			const struct region *region)
{
	const struct type *fallback = planner_type(planner, type->inner);
	struct operand selector = plan_expr(planner, type->expr);
	struct choice choice = { 0 };
	uint32_t body = plan_arm(planner, &choice, fallback, fallback, region);
	int64_t planned = type->inner;

	for (const struct entry *arm = NULL;
	     (arm = tables_next(planner->tables, type->owner, arm));) {
		if (arm->value != planned)
			body = plan_arm(planner, &choice, planner_type(planner, arm->value),
					fallback, region);
		planned = arm->value;
		choice_add_arm(&choice, arm->key, body);
	}
	routine_choose(planner->code, selector, &choice);
}

/*
 * Copies what the decoder loads of a value. A struct that may fill a given room, such as a socket
 * address, is copied whole: that is cheaper than working out which parts of it count.
 */
static void plan_load(struct planner *planner, const struct type *type, struct region *region)
{
	bool fills_room = type->kind == TYPE_STRUCT && (type->traits & TRAIT_FLEXIBLE) &&
			  region->kind == REGION_MEMORY && !operand_is(region->room, -1);
	struct operand size = constant(type->size);

	if (fills_room) {
		region_copy(planner, region, region->room);
		region->copied = UINT64_MAX;
	} else if (type->size > region->copied) {
		region_copy(planner, region,
			    type->size == type->min_size
				    ? size
				    : routine_apply(planner->code, PLAN_MIN, region->room, size));
		region->copied = MAX(region->copied, type->size);
	}
}

static void plan_loaded(struct planner *planner, const struct type *type, struct clause *clause,
			const struct region *region)
{
	const struct type *inner = planner_type(planner, type->inner);

	switch (type->kind) {
	case TYPE_VOID:
	case TYPE_UNKNOWN:
		break;
	case TYPE_NUMBER:
		plan_descriptor(planner, type, region);
		break;
	case TYPE_FLAGS:
		plan_flags(planner, type, region);
		break;
	case TYPE_POINTER:
		plan_pointer(planner, type, clause, region_scalar(planner, region, type));
		break;
	case TYPE_STRUCT:
		plan_struct(planner, type, *region);
		break;
	case TYPE_CHANGING:
		plan_former(planner, inner, *region);
		plan_value(planner, inner, *region);
		break;
	case TYPE_ENUM:
	case TYPE_WRAP:
		plan_value(planner, inner, *region);
		break;
	case TYPE_CALLBACK:
		plan_callback(planner, type, region);
		break;
	case TYPE_PRINTF:
		plan_varargs(planner, type);
		break;
	default:
		routine_decline(planner->code);
	}
}

static void plan_resolved(struct planner *planner, const struct type *type, struct clause *clause,
			  struct region region)
{
	if (!region_require_room(planner, clause, &region, type->min_size))
		return;
	if (type->kind == TYPE_DATA) {
		plan_data(planner, type, region);
	} else if (type->kind == TYPE_ARRAY) {
		plan_array(planner, type, region);
	} else {
		plan_load(planner, type, &region);
		plan_loaded(planner, type, clause, &region);
	}
}

void plan_value(struct planner *planner, const struct type *type, struct region region)
{
	struct clause clause = clause_open(planner->code);

	if (!planner_descend(planner))
		return;
	for (; type->kind == TYPE_SIZED; type = planner_type(planner, type->inner))
		region.room = routine_apply(planner->code, PLAN_MIN, region.room,
					    plan_expr(planner, type->expr));
	if (type->kind == TYPE_SWITCH)
		plan_switch(planner, type, &region);
	else
		plan_resolved(planner, type, &clause, region);
	clause_settle(planner->code, &clause);
	planner->depth--;
}
