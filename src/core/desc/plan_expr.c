/* Expressions, as steps. Memory that one reads is also copied, since the decoder reads it too. */
#include "core/desc/plan_walk.h"

enum { DEPTH_MAX = 48, WORK_MAX = 1 << 16 };

bool planner_descend(struct planner *planner)
{
	if (planner->depth == DEPTH_MAX || ++planner->work > WORK_MAX) {
		routine_decline(planner->code);
		return false;
	}
	planner->depth++;
	return true;
}

/* What has no room counts as 0. */
static struct operand number_at(struct planner *planner, struct region region,
				const struct type *type)
{
	struct routine *code = planner->code;

	if (!(type->traits & TRAIT_SCALAR))
		return constant(0);
	if (operand_is_constant(region.room) && (uint64_t)region.room.k >= type->size) {
		region_copy(planner, &region, constant(type->size));
		return region_scalar(planner, &region, type);
	}

	struct operand number = routine_variable(code, constant(0));
	struct clause clause = clause_open(code);

	if (region_require_room(planner, &clause, &region, type->size)) {
		region.room = constant(type->size);
		routine_assign(code, number, number_at(planner, region, type));
	}
	clause_close(code, &clause);
	return number;
}

static struct operand field_number(struct planner *planner, const struct field *field)
{
	return number_at(planner, region_of_field(planner, field),
			 planner_type(planner, field->type));
}

static struct operand member_number(struct planner *planner, struct region region,
				    const struct type *type, uint32_t position)
{
	const struct scope *outer = planner->scope;
	struct scope scope = { tables_fields(planner->tables, type_core(planner->tables, type)),
			       region };

	planner->scope = &scope;

	struct operand number = field_number(planner, &scope.fields[position]);

	planner->scope = outer;
	return number;
}

/* `*NAME` and `NAME.FIELD`. What NULL points to counts as 0. */
static struct operand inner_number(struct planner *planner, const struct expr *expr)
{
	struct routine *code = planner->code;
	const struct field *field =
		&planner->scope->fields[tables_expr(planner->tables, expr->a)->value];
	const struct type *type = type_core(planner->tables, planner_type(planner, field->type));

	if (type->kind != TYPE_POINTER)
		return member_number(planner, region_of_field(planner, field), type, expr->value);

	const struct type *target = planner_type(planner, type->inner);
	struct region region = region_at(planner, field_number(planner, field));
	struct operand number = routine_variable(code, constant(0));
	struct clause clause = clause_open(code);

	if (clause_require(code, &clause, region.at))
		routine_assign(code, number,
			       expr->op == EXPR_TARGET
				       ? number_at(planner, region, target)
				       : member_number(planner, region, target, expr->value));
	clause_close(code, &clause);
	return number;
}

static struct operand number_at_entry(struct planner *planner, uint32_t expr)
{
	const struct scope *outer = planner->scope;
	struct scope scope = *outer;
	enum phase phase = planner->phase;

	planner->phase = AT_ENTRY;
	if (scope.region.kind == REGION_MEMORY)
		scope.region.phase = AT_ENTRY;
	planner->scope = &scope;

	struct operand number = plan_expr(planner, expr);

	planner->scope = outer;
	planner->phase = phase;
	return number;
}

/* A plan can't tell. It goes on as if it could read, which is when the decoder needs the most. */
static struct operand readable_number(struct planner *planner, const struct expr *expr)
{
	struct routine *code = planner->code;
	struct region region = region_at(planner, plan_expr(planner, expr->a));
	struct operand number = routine_variable(code, constant(0));
	struct clause clause = clause_open(code);

	if (clause_require(code, &clause, region.at)) {
		region_copy(planner, &region,
			    routine_apply(code, PLAN_MIN, plan_expr(planner, expr->b),
					  constant(READABLE_SIZE_MAX)));
		routine_assign(code, number, constant(1));
	}
	clause_close(code, &clause);
	return number;
}

static struct operand result_register(const struct planner *planner, uint32_t index)
{
	return planner->now == AT_EXIT ? (struct operand){ .value = PLAN_RESULT + index }
				       : constant(0);
}

static struct operand result_number(struct planner *planner)
{
	const struct field *result = signature_result(planner->tables, planner->signature);

	if (planner->now == AT_ENTRY || !(planner->signature->traits & TRAIT_FUNCTION))
		return result_register(planner, RESULT_INT);
	if (result->site != SITE_VALUE && result->site != SITE_PIECES)
		return constant(0);
	return planner->scope->fields == tables_fields(planner->tables, planner->signature)
		       ? field_number(planner, result)
		       : result_register(planner, RESULT_INT);
}

static struct operand error_number(struct planner *planner)
{
	struct routine *code = planner->code;

	if (planner->signature->traits & TRAIT_FUNCTION)
		return constant(0);

	struct operand error = routine_apply(code, PLAN_SUBTRACT, constant(0),
					     result_register(planner, RESULT_INT));

	return routine_apply(code, PLAN_MULTIPLY, error, routine_not(code, planner->succeeded));
}

static struct operand truth(struct routine *code, struct operand number)
{
	return routine_apply(code, PLAN_BELOW, constant(0), number);
}

static struct operand choice_number(struct planner *planner, const struct expr *expr)
{
	struct routine *code = planner->code;
	struct operand condition = plan_expr(planner, expr->a);

	if (operand_is_constant(condition))
		return plan_expr(planner, condition.k ? expr->b : expr->value);

	struct operand number = routine_variable(code, constant(0));
	struct clause both = clause_open(code), then = both;

	clause_require(code, &then, condition);
	routine_assign(code, number, plan_expr(planner, expr->b));
	clause_require(code, &both, constant(false));
	clause_close(code, &then);
	routine_assign(code, number, plan_expr(planner, expr->value));
	clause_close(code, &both);
	return number;
}

/* `&&` and `||`. */
static struct operand logic_number(struct planner *planner, const struct expr *expr)
{
	struct routine *code = planner->code;
	struct operand left = plan_expr(planner, expr->a);
	bool is_or = expr->op == EXPR_OR_ELSE;

	if (operand_is_constant(left))
		return (left.k != 0) == is_or ? constant(is_or)
					      : truth(code, plan_expr(planner, expr->b));

	struct operand number = routine_variable(code, constant(is_or));
	struct clause clause = clause_open(code);

	(is_or ? clause_forbid : clause_require)(code, &clause, left);
	routine_assign(code, number, truth(code, plan_expr(planner, expr->b)));
	clause_close(code, &clause);
	return number;
}

/* All ones if `number` is negative, and otherwise zero. */
static struct operand sign_of(struct routine *code, struct operand number)
{
	if (number.is_narrow)
		return constant(0);
	return routine_apply(code, PLAN_SUBTRACT, constant(0),
			     routine_apply(code, PLAN_LESS, number, constant(0)));
}

static struct operand negated_if(struct routine *code, struct operand number, struct operand sign)
{
	return routine_apply(code, PLAN_SUBTRACT, routine_apply(code, PLAN_XOR, number, sign),
			     sign);
}

static struct operand quotient(struct routine *code, struct operand a, struct operand b)
{
	struct operand a_sign = sign_of(code, a), b_sign = sign_of(code, b);

	a = negated_if(code, a, a_sign);
	b = negated_if(code, b, b_sign);
	a = routine_apply(code, PLAN_DIVIDE, a, b);
	return negated_if(code, a, routine_apply(code, PLAN_XOR, a_sign, b_sign));
}

static struct operand modulus(struct routine *code, struct operand a, struct operand b)
{
	struct operand whole = routine_apply(code, PLAN_MULTIPLY, quotient(code, a, b), b);

	a = routine_apply(code, PLAN_SUBTRACT, a, whole);
	return routine_apply(code, PLAN_MULTIPLY, a, truth(code, b));
}

static struct operand shifted(struct routine *code, enum expr_op op, struct operand a,
			      struct operand b)
{
	b = routine_apply(code, PLAN_AND, b, constant(63));
	if (op == EXPR_LEFT)
		return routine_apply(code, PLAN_LEFT, a, b);

	struct operand sign = sign_of(code, a);

	a = routine_apply(code, PLAN_RIGHT, routine_apply(code, PLAN_XOR, a, sign), b);
	return routine_apply(code, PLAN_XOR, a, sign);
}

/* `a`, or `b` if `is_b` is 1. */
static struct operand either(struct routine *code, struct operand a, struct operand b,
			     struct operand is_b)
{
	b = routine_apply(code, PLAN_MULTIPLY, routine_apply(code, PLAN_SUBTRACT, b, a), is_b);
	return routine_apply(code, PLAN_ADD, a, b);
}

static struct operand arithmetic(struct routine *code, enum expr_op op, struct operand a,
				 struct operand b)
{
	static const uint8_t alike[] = {
		[EXPR_OR] = PLAN_OR,     [EXPR_XOR] = PLAN_XOR,
		[EXPR_AND] = PLAN_AND,   [EXPR_EQUAL] = PLAN_EQUAL,
		[EXPR_LESS] = PLAN_LESS, [EXPR_SUBTRACT] = PLAN_SUBTRACT,
		[EXPR_ADD] = PLAN_ADD,   [EXPR_MULTIPLY] = PLAN_MULTIPLY,
	};

	switch (op) {
	case EXPR_UNEQUAL:
		return routine_not(code, routine_apply(code, PLAN_EQUAL, a, b));
	case EXPR_AT_MOST:
		return routine_not(code, routine_apply(code, PLAN_LESS, b, a));
	case EXPR_GREATER:
		return routine_apply(code, PLAN_LESS, b, a);
	case EXPR_AT_LEAST:
		return routine_not(code, routine_apply(code, PLAN_LESS, a, b));
	case EXPR_LEFT:
	case EXPR_RIGHT:
		return shifted(code, op, a, b);
	case EXPR_DIVIDE:
		return quotient(code, a, b);
	case EXPR_REMAINDER:
		return modulus(code, a, b);
	case EXPR_MIN:
		return either(code, a, b, routine_apply(code, PLAN_LESS, b, a));
	case EXPR_MAX:
		return either(code, a, b, routine_apply(code, PLAN_LESS, a, b));
	default:
		return routine_apply(code, alike[op], a, b);
	}
}

static struct operand expr_number(struct planner *planner, const struct expr *expr)
{
	struct routine *code = planner->code;

	switch (expr->op) {
	case EXPR_CONSTANT:
		return constant(expr->value);
	case EXPR_FIELD:
		return field_number(planner, &planner->scope->fields[expr->value]);
	case EXPR_TARGET:
	case EXPR_MEMBER:
		return inner_number(planner, expr);
	case EXPR_REGISTER:
		planner->reads |= UINT32_C(1) << expr->value;
		return (struct operand){ .value = expr->value };
	case EXPR_RESULT:
		return result_register(planner, expr->value);
	case EXPR_NUMBER:
		return constant(planner->number);
	case EXPR_RET:
		return result_number(planner);
	case EXPR_FAILED:
		return routine_not(code, planner->succeeded);
	case EXPR_ERRNO:
		return error_number(planner);
	case EXPR_ROOM:
		return routine_apply(code, PLAN_MIN, planner->scope->region.room,
				     constant(INT64_MAX));
	case EXPR_VERBOSE:
		return constant(planner->needs->verbose);
	case EXPR_ENTRY:
		return number_at_entry(planner, expr->a);
	case EXPR_READABLE:
		return readable_number(planner, expr);
	case EXPR_CHOOSE:
		return choice_number(planner, expr);
	case EXPR_OR_ELSE:
	case EXPR_AND_THEN:
		return logic_number(planner, expr);
	default:
		break;
	}
	/* $ip, and any term that is added to the language and not to the planner. */
	if (expr->op < EXPR_OR || expr->op > EXPR_MAX)
		return routine_unknown(code);

	struct operand left = plan_expr(planner, expr->a);

	return arithmetic(code, expr->op, left, plan_expr(planner, expr->b));
}

struct operand plan_expr(struct planner *planner, uint32_t index)
{
	uint64_t taken = planner->code->taken;

	if (!planner_descend(planner))
		return constant(0);

	struct operand number = expr_number(planner, tables_expr(planner->tables, index));

	planner->depth--;
	planner->code->taken = taken | UINT64_C(1) << number.value;
	return number;
}

void plan_expr_list(struct planner *planner, uint32_t list)
{
	for (; list; list = tables_expr(planner->tables, list)->b) {
		struct clause clause = clause_open(planner->code);

		plan_expr(planner, tables_expr(planner->tables, list)->a);
		clause_settle(planner->code, &clause);
	}
}
