/* What to copy for data, arrays and variadic arguments: see show/decode/sequences.c. */
#include "core/desc/convention.h"
#include "core/desc/extent.h"
#include "core/desc/plan_walk.h"

/* The count of an array or of data. */
static struct operand plan_count(struct planner *planner, const struct type *type)
{
	return type->expr ? plan_expr(planner, type->expr) : constant(-1);
}

static void plan_set_descriptors(struct planner *planner, const struct region *set,
				 struct operand count)
{
	struct routine *code = planner->code;
	struct operand fd = routine_variable(code, constant(-1));
	struct clause loop = clause_open(code);

	routine_assign(code, fd, routine_apply(code, PLAN_ADD, fd, constant(1)));
	clause_require(code, &loop, routine_apply(code, PLAN_LESS, fd, count));

	struct clause member = clause_open(code);
	struct operand offset = routine_apply(code, PLAN_RIGHT, fd, constant(3));
	struct operand bits = routine_load(code, routine_apply(code, PLAN_ADD, set->at, offset), 1);

	bits = routine_apply(code, PLAN_RIGHT, bits,
			     routine_apply(code, PLAN_AND, fd, constant(7)));
	clause_require(code, &member, routine_apply(code, PLAN_AND, bits, constant(1)));
	routine_capture(code, PLAN_FD_PATH, fd, constant(0));
	clause_close(code, &member);
	clause_repeat(code, &loop);
	clause_close(code, &loop);
}

static void plan_descriptor_set(struct planner *planner, struct region region, struct operand count)
{
	struct routine *code = planner->code;
	struct clause clause = clause_open(code);

	if (region_needs_copy(planner, &region) &&
	    clause_require(code, &clause, routine_apply(code, PLAN_LESS, constant(0), count))) {
		struct operand bits = routine_apply(code, PLAN_ADD, count, constant(63));

		bits = routine_apply(code, PLAN_AND, bits, constant(~63));
		region_copy(planner, &region, routine_apply(code, PLAN_RIGHT, bits, constant(3)));
		if (planner->needs->fd_paths)
			plan_set_descriptors(planner, &region, count);
	}
	clause_settle(code, &clause);
}

static void plan_string_list(struct planner *planner, struct region region, struct operand count)
{
	const struct plan_needs *needs = planner->needs;
	struct routine *code = planner->code;
	struct operand word = constant(sizeof(uint64_t));

	if (!region_needs_copy(planner, &region))
		return;
	count = routine_apply(code, PLAN_MIN, count,
			      constant(extent_of_array(needs->verbose, needs->string_limit)));

	struct operand index = routine_variable(code, constant(0));
	struct clause loop = clause_open(code);
	struct operand offset = routine_apply(code, PLAN_MULTIPLY, index, word);
	struct operand string = routine_load(code, routine_apply(code, PLAN_ADD, region.at, offset),
					     sizeof(uint64_t));

	routine_assign(code, index, routine_apply(code, PLAN_ADD, index, constant(1)));
	clause_require(code, &loop, string);

	struct clause shown = clause_open(code);

	if (clause_forbid(code, &shown, routine_apply(code, PLAN_BELOW, count, index)))
		routine_capture(code, PLAN_STRING, string,
				constant(needs->string_limit + INT64_C(1)));
	clause_close(code, &shown);
	clause_repeat(code, &loop);
	clause_close(code, &loop);
	region_copy(planner, &region, routine_apply(code, PLAN_MULTIPLY, index, word));
}

void plan_data(struct planner *planner, const struct type *type, struct region region)
{
	struct routine *code = planner->code;
	struct operand count = plan_count(planner, type);
	struct operand size = routine_apply(code, PLAN_MIN, count, region.room);
	uint64_t limit = extent_of_data(type->format, planner->needs->string_limit);

	if (type->format == DATA_FD_BITS)
		plan_descriptor_set(planner, region, count);
	else if (type->format == DATA_STRING_LIST)
		plan_string_list(planner, region, count);
	else if (type->format == DATA_MEMORY || region.kind == REGION_REGISTERS)
		region_copy(planner, &region, size);
	else if (type->format < DATA_CHARS)
		region_copy(planner, &region, routine_apply(code, PLAN_MIN, size, constant(limit)));
	else if (region_needs_copy(planner, &region) &&
		 !(type->size && type->size <= region.copied))
		routine_capture(code, PLAN_STRING, region.at,
				routine_apply(code, PLAN_MIN, size, constant(limit + 1)));
}

/* Plans one record and returns the distance to the next, or leaves the loop if there is none. */
static struct operand plan_record(struct planner *planner, const struct type *record,
				  struct clause *loop, const struct region *rest)
{
	struct routine *code = planner->code;

	plan_value(planner, record, *rest);

	struct operand stride = plan_record_length(planner, record, rest);
	struct operand align = constant(MAX(record->align, 1));

	clause_forbid(code, loop,
		      routine_apply(code, PLAN_BELOW, stride, constant(record->min_size)));
	stride = routine_apply(code, PLAN_ADD, stride, constant(align.k - 1));
	stride = routine_apply(code, PLAN_MULTIPLY, routine_apply(code, PLAN_DIVIDE, stride, align),
			       align);
	clause_require(code, loop, stride);
	return stride;
}

/* The loop stays only if the elements hold something to follow. `rest` is copied already. */
static void plan_elements(struct planner *planner, const struct type *element, struct region rest,
			  struct operand count)
{
	struct routine *code = planner->code;
	struct clause whole = clause_open(code);
	struct operand left = routine_variable(code, count), stride = constant(element->size);
	bool has_end = !operand_is(rest.room, -1);

	rest.at = routine_variable(code, rest.at);
	if (has_end)
		rest.room = routine_variable(code, rest.room);

	struct clause loop = clause_open(code);

	clause_require(code, &loop, left);
	region_require_room(planner, &loop, &rest, MAX(1, element->min_size));
	if (type_is_record(element)) {
		stride = plan_record(planner, element, &loop, &rest);
	} else {
		struct region one = rest;

		one.room = routine_apply(code, PLAN_MIN, rest.room, stride);
		plan_value(planner, element, one);
	}
	routine_assign(code, left, routine_apply(code, PLAN_SUBTRACT, left, constant(1)));
	routine_assign(code, rest.at, routine_apply(code, PLAN_ADD, rest.at, stride));
	if (has_end)
		routine_assign(code, rest.room,
			       routine_apply(code, PLAN_SUBTRACT, rest.room,
					     routine_apply(code, PLAN_MIN, rest.room, stride)));
	clause_repeat(code, &loop);
	clause_close(code, &loop);
	clause_settle(code, &whole);
}

/* An array that is passed by value has no address to count from. */
static void plan_held_elements(struct planner *planner, const struct type *type,
			       struct region region)
{
	const struct type *element = planner_type(planner, type->inner);

	if (!type->size || type_is_record(element)) {
		routine_decline(planner->code);
		return;
	}
	for (uint32_t offset = 0; offset < MIN(type->size, PIECES_SIZE_MAX);
	     offset += element->size)
		plan_value(planner, element, region_after(planner, &region, offset));
}

void plan_array(struct planner *planner, const struct type *type, struct region region)
{
	const struct type *element = planner_type(planner, type->inner);
	const struct plan_needs *needs = planner->needs;
	struct routine *code = planner->code;
	struct operand count = plan_count(planner, type), size = region.room;
	uint64_t limit = extent_of_array(needs->verbose, needs->string_limit);

	if (region.kind != REGION_MEMORY) {
		plan_held_elements(planner, type, region);
		return;
	}
	if (element->kind == TYPE_SWITCH || element->kind == TYPE_SIZED || !element->size) {
		routine_decline(code);
		return;
	}
	if (type_is_record(element))
		limit = ELEMENTS_MAX;
	else if (element->kind != TYPE_STRUCT && type->size)
		limit = MAX(limit, ELEMENTS_SPARED);
	if (!type_is_record(element)) {
		/* The decoder loads the element after the last that it shows. */
		size = routine_apply(code, PLAN_MIN, count, constant(limit + 1));
		size = routine_apply(code, PLAN_MULTIPLY, size, constant(element->size));
		size = routine_apply(code, PLAN_MIN, size, region.room);
	}
	region_copy(planner, &region, size);
	region.copied = UINT64_MAX;
	plan_elements(planner, element, region,
		      routine_apply(code, PLAN_MIN, count, constant(limit)));
}

void plan_varargs(struct planner *planner, const struct type *type)
{
	const struct convention *convention = &conventions[ABI_NATIVE];
	const struct expr *item = tables_expr(planner->tables, type->expr);
	struct routine *code = planner->code;
	int64_t used[VARARG_CLASSES];

	if (!type->expr || planner->now == AT_EXIT)
		return;

	struct operand format = plan_expr(planner, item->a);
	struct clause clause = clause_open(code);

	for (int i = 0; i < VARARG_CLASSES; i++) {
		item = tables_expr(planner->tables, item->b);
		used[i] = plan_expr(planner, item->a).k;
	}
	planner->reads |= 1U << convention->stack_pointer;
	planner->reads |= ((1U << convention->vector_count) - 1) << CALL_REG_VECTOR;
	for (int64_t i = used[VARARG_INTEGER]; i < convention->integer_count; i++)
		planner->reads |= 1U << convention->integers[i];
	if (used[VARARG_VECTOR] || used[VARARG_STACK])
		routine_decline(code);
	clause_require(code, &clause, format);
	routine_capture(code, PLAN_PRINTF, format,
			constant(planner->needs->string_limit + INT64_C(1)));
	code->steps.items[code->steps.count - 1].to = used[VARARG_INTEGER];
	clause_close(code, &clause);
}
