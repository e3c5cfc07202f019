/* Regions, and the values of fields and expressions. Nothing here sends anything to the sink. */
#include <string.h>

#include "core/base/alloc.h"
#include "show/decode/walk.h"

/* Fields that are defined by each other reach that depth, maybe by millions of ways. */
enum { EVALUATION_DEPTH_MAX = 200, STEPS_FOR_TOO_DEEP = 4096 };

bool region_fetch(struct walk *walk, struct region *region, uint64_t size)
{
	struct view view = captured_memory(walk->captured, region->phase, region->address, size);

	if (view.size >= region->loaded) {
		region->bytes = view.bytes;
		region->loaded = view.size;
	}
	region->error = view.error;
	return view.size == size;
}

bool region_number(struct walk *walk, struct region *region, const struct type *type,
		   uint64_t *number)
{
	*number = 0;
	if (!region_load(walk, region, type->size))
		return false;
	*number = region_scalar(region, 0, type);
	return true;
}

struct region region_of_number(uint64_t number, struct scratch *scratch)
{
	memcpy(scratch->bytes, &number, sizeof number);
	return (struct region){ .bytes = scratch->bytes,
				.loaded = sizeof number,
				.room = sizeof number };
}

static struct region region_of_pieces(struct walk *walk, uint32_t list, struct scratch *scratch)
{
	size_t size = 0;

	while (list) {
		const struct expr *piece = tables_expr(walk->tables, list);
		int64_t number = walk_evaluate(walk, piece->a);

		memcpy(scratch->bytes + size, &number, piece->value);
		size += piece->value;
		list = piece->b;
	}
	return (struct region){ .bytes = scratch->bytes, .loaded = size, .room = size };
}

struct region field_region(struct walk *walk, const struct field *field, struct scratch *scratch)
{
	if (field->site == SITE_OFFSET)
		return region_after(&walk->scope->region, field->location);
	if (field->site == SITE_PIECES)
		return region_of_pieces(walk, field->location, scratch);

	uint64_t number = walk_evaluate(walk, field->location);

	if (field->site == SITE_VALUE)
		return region_of_number(number, scratch);

	struct region region = region_at(
		walk, number_narrow(number, abi_word_size(walk->tables->abi), false), UINT64_MAX);

	/* An argument on the stack is as it was at entry, whenever it is asked for. */
	region.phase =
		field == signature_result(walk->tables, walk->signature) ? AT_EXIT : AT_ENTRY;
	return region;
}

static int64_t number_at(struct walk *walk, struct region region, const struct type *type)
{
	uint64_t number = 0;

	if ((type->traits & TRAIT_SCALAR) && type->size <= region.room)
		region_number(walk, &region, type, &number);
	return number;
}

int64_t field_number(struct walk *walk, const struct field *field)
{
	struct scratch scratch;

	if (field_is_at_hand(walk, field))
		return field_at_hand(walk, field);
	return number_at(walk, field_region(walk, field, &scratch), walk_type(walk, field->type));
}

static const struct field *field_named_by(const struct walk *walk, uint32_t expr)
{
	return &walk->scope->fields[tables_expr(walk->tables, expr)->value];
}

static int64_t target_number(struct walk *walk, const struct field *field)
{
	const struct type *pointer = type_core(walk->tables, walk_type(walk, field->type));
	uint64_t address = field_number(walk, field);

	if (!address)
		return 0;
	return number_at(walk, region_at(walk, address, UINT64_MAX),
			 walk_type(walk, pointer->inner));
}

static int64_t member_number(struct walk *walk, const struct field *field, uint32_t position)
{
	const struct type *type = type_core(walk->tables, walk_type(walk, field->type));
	const struct scope *outer = walk->scope;
	struct scratch scratch;
	struct scope scope = { .region = field_region(walk, field, &scratch) };

	if (type->kind == TYPE_POINTER) {
		scope.region = region_at(walk, field_number(walk, field), UINT64_MAX);
		type = type_core(walk->tables, walk_type(walk, type->inner));
	}
	scope.fields = tables_fields(walk->tables, type);
	walk->scope = &scope;

	int64_t number = field_number(walk, &scope.fields[position]);

	walk->scope = outer;
	return number;
}

static int64_t evaluate_at_entry(struct walk *walk, uint32_t expr)
{
	const struct scope *outer = walk->scope;
	struct scope scope = *outer;
	enum phase phase = walk->phase;

	walk->phase = AT_ENTRY;
	if (scope.region.phase == AT_EXIT)
		scope.region = region_at(walk, scope.region.address, scope.region.room);
	walk->scope = &scope;

	int64_t number = walk_evaluate(walk, expr);

	walk->scope = outer;
	walk->phase = phase;
	return number;
}

/* What was merely not captured may well have been there. */
static bool memory_is_readable(struct walk *walk, const struct expr *expr)
{
	struct region region = region_at(walk, walk_evaluate(walk, expr->a), READABLE_SIZE_MAX);

	if (!region.address)
		return false;

	uint64_t size = walk_evaluate(walk, expr->b);

	return region_load(walk, &region, MIN(size, region.room)) || region.error != EFAULT;
}

static int64_t result_number(struct walk *walk)
{
	if (!walk->has_returned)
		return 0;
	if (!(walk->signature->traits & TRAIT_FUNCTION))
		return walk->call->results[RESULT_INT];

	const struct field *result = signature_result(walk->tables, walk->signature);

	/* A location could name an argument, which is in scope only at the call's own level. */
	if (result->site != SITE_VALUE && result->site != SITE_PIECES)
		return 0;
	return walk->scope->fields == tables_fields(walk->tables, walk->signature)
		       ? field_number(walk, result)
		       : (int64_t)walk->call->results[RESULT_INT];
}

/* What an expression says of the call. A signal has none. */
static int64_t evaluate_call_term(struct walk *walk, const struct expr *expr)
{
	const struct call *call = walk->call;

	switch (call ? expr->op : EXPR_CONSTANT) {
	case EXPR_IP:
		return call->ip;
	case EXPR_NUMBER:
		return call->number;
	case EXPR_RET:
		return result_number(walk);
	case EXPR_FAILED:
		return walk->has_failed;
	case EXPR_ERRNO:
		return walk->has_failed && !call->symbol ? (int64_t)(0 - call->results[RESULT_INT])
							 : 0;
	default:
		return 0;
	}
}

static int64_t evaluate(struct walk *walk, const struct expr *expr)
{
	switch (expr->op) {
	case EXPR_FIELD:
		return field_number(walk, &walk->scope->fields[expr->value]);
	case EXPR_TARGET:
		return target_number(walk, field_named_by(walk, expr->a));
	case EXPR_MEMBER:
		return member_number(walk, field_named_by(walk, expr->a), expr->value);
	case EXPR_ROOM:
		return MIN(walk->scope->region.room, INT64_MAX);
	case EXPR_VERBOSE:
		return walk->style->verbose;
	case EXPR_ENTRY:
		return evaluate_at_entry(walk, expr->a);
	case EXPR_READABLE:
		return memory_is_readable(walk, expr);
	case EXPR_CHOOSE:
		return walk_evaluate(walk, walk_evaluate(walk, expr->a) ? expr->b : expr->value);
	default:
		break;
	}
	if (expr->op < EXPR_OR_ELSE)
		return evaluate_call_term(walk, expr);

	int64_t left = walk_evaluate(walk, expr->a);

	if (expr->op == (left ? EXPR_OR_ELSE : EXPR_AND_THEN))
		return left != 0;
	return expr_apply(expr->op, left, walk_evaluate(walk, expr->b));
}

int64_t walk_compute(struct walk *walk, const struct expr *expr)
{
	if (walk->steps >= WALK_STEPS_MAX)
		return 0;
	if (walk->depth >= EVALUATION_DEPTH_MAX) {
		walk->steps += STEPS_FOR_TOO_DEEP;
		return 0;
	}
	walk->steps++;
	walk->depth++;

	int64_t number = evaluate(walk, expr);

	walk->depth--;
	return number;
}

void walk_evaluate_list(struct walk *walk, uint32_t list, int64_t values[CALLBACK_ARGUMENTS_MAX])
{
	for (; list; list = tables_expr(walk->tables, list)->b)
		*values++ = walk_evaluate(walk, tables_expr(walk->tables, list)->a);
}
