/* Arithmetic and clauses, as steps. */
#include "core/desc/plan_code.h"

#include <stdlib.h>

#include "core/desc/tables.h"

void routine_add(struct routine *code, struct plan_step step)
{
	VEC_PUSH(&code->steps, step);
}

void routine_append(struct routine *code, struct routine *more)
{
	VEC_FOR_EACH (step, &more->steps)
		routine_add(code, *step);
	routine_free(more);
}

void routine_free(struct routine *code)
{
	free(code->steps.items);
	*code = (struct routine){ 0 };
}

void routine_decline(struct routine *code)
{
	routine_add(code, (struct plan_step){ .op = PLAN_DECLINE });
}

/* Adds a step that sets a new scratch value. */
static struct operand routine_compute(struct routine *code, uint8_t op, uint8_t a, uint8_t b,
				      int32_t k)
{
	uint8_t to = PLAN_SCRATCH;

	while (to < PLAN_ZERO && (code->taken >> to & 1))
		to++;
	if (to == PLAN_ZERO) {
		routine_decline(code);
		to--;
	}
	code->taken |= UINT64_C(1) << to;
	routine_add(code, (struct plan_step){ op, to, a, b, k });
	return (struct operand){ .value = to };
}

struct operand routine_unknown(struct routine *code)
{
	return routine_compute(code, PLAN_UNKNOWN, 0, 0, 0);
}

/* The same number, with a constant part that fits in a step. */
static struct operand routine_fit(struct routine *code, struct operand a)
{
	int32_t low = (int32_t)a.k, high = (int32_t)(((uint64_t)a.k - low) >> 32);

	if (a.k == low)
		return a;

	uint8_t to = routine_compute(code, PLAN_ADD, PLAN_ZERO, PLAN_ZERO, high).value;

	routine_add(code, (struct plan_step){ PLAN_LEFT, to, to, PLAN_ZERO, 32 });
	routine_add(code, (struct plan_step){ PLAN_ADD, to, to, a.value, low });
	return (struct operand){ .value = to };
}

struct operand routine_variable(struct routine *code, struct operand initial)
{
	initial = routine_fit(code, initial);
	return routine_compute(code, PLAN_ADD, initial.value, PLAN_ZERO, (int32_t)initial.k);
}

void routine_assign(struct routine *code, struct operand variable, struct operand to)
{
	to = routine_fit(code, to);
	routine_add(code, (struct plan_step){ PLAN_ADD, variable.value, to.value, PLAN_ZERO,
					      (int32_t)to.k });
}

struct operand routine_plain(struct routine *code, struct operand a)
{
	return a.k ? routine_variable(code, a) : a;
}

static int64_t constants_apply(enum plan_op op, uint64_t a, uint64_t b)
{
	static const uint8_t alike[] = {
		[PLAN_ADD] = EXPR_ADD,   [PLAN_SUBTRACT] = EXPR_SUBTRACT,
		[PLAN_AND] = EXPR_AND,   [PLAN_MULTIPLY] = EXPR_MULTIPLY,
		[PLAN_OR] = EXPR_OR,     [PLAN_XOR] = EXPR_XOR,
		[PLAN_LEFT] = EXPR_LEFT, [PLAN_EQUAL] = EXPR_EQUAL,
		[PLAN_LESS] = EXPR_LESS,
	};

	switch (op) {
	case PLAN_DIVIDE:
		return b ? a / b : 0;
	case PLAN_RIGHT:
		return a >> (b & 63);
	case PLAN_BELOW:
		return a < b;
	case PLAN_MIN:
		return MIN(a, b);
	default:
		return expr_apply(alike[op], a, b);
	}
}

static bool op_commutes(enum plan_op op)
{
	return op == PLAN_ADD || op == PLAN_MULTIPLY || op == PLAN_AND || op == PLAN_OR ||
	       op == PLAN_XOR || op == PLAN_EQUAL || op == PLAN_MIN;
}

/* Whether `a OP k` is always `a`. */
static bool op_is_idle(enum plan_op op, int64_t k)
{
	if (op == PLAN_MULTIPLY || op == PLAN_DIVIDE)
		return k == 1;
	if (op == PLAN_AND || op == PLAN_MIN)
		return k == -1;
	return k == 0 && op < PLAN_EQUAL;
}

struct operand routine_apply(struct routine *code, enum plan_op op, struct operand a,
			     struct operand b)
{
	if (operand_is_constant(a) && operand_is_constant(b))
		return constant(constants_apply(op, a.k, b.k));
	if (operand_is_constant(a) && op_commutes(op))
		return routine_apply(code, op, b, a);
	if (operand_is_constant(b) && op_is_idle(op, b.k))
		return a;
	if (operand_is_constant(b) && (op == PLAN_ADD || op == PLAN_SUBTRACT))
		return (struct operand){ .value = a.value, .k = constants_apply(op, a.k, b.k) };
	if (operand_is(b, 0) && op != PLAN_EQUAL && op != PLAN_LESS)
		return b;
	a = routine_plain(code, a);
	b = routine_fit(code, b);

	struct operand result = routine_compute(code, op, a.value, b.value, (int32_t)b.k);

	result.is_narrow = op == PLAN_AND && (a.is_narrow || b.is_narrow);
	return result;
}

struct operand routine_not(struct routine *code, struct operand a)
{
	return routine_apply(code, PLAN_EQUAL, a, constant(0));
}

struct operand routine_narrow(struct routine *code, struct operand a, uint32_t size, bool is_signed)
{
	if (operand_is_constant(a))
		return constant(number_narrow(a.k, size, is_signed));
	if (size == 0 || size >= 8 || (size == 4 && a.is_narrow && !is_signed))
		return a;
	a = routine_compute(code, is_signed ? PLAN_NARROW_SIGNED : PLAN_NARROW,
			    routine_plain(code, a).value, size, 0);
	a.is_narrow = !is_signed && size <= 4;
	return a;
}

struct operand routine_load(struct routine *code, struct operand address, uint32_t size)
{
	address = routine_fit(code, address);

	struct operand number =
		routine_compute(code, PLAN_LOAD, address.value, size, (int32_t)address.k);

	number.is_narrow = size <= 4;
	return number;
}

void routine_capture(struct routine *code, enum plan_op op, struct operand a, struct operand size)
{
	uint64_t taken = code->taken;

	a = routine_plain(code, a);
	size = routine_fit(code, size);
	routine_compute(code, op, a.value, size.value, (int32_t)size.k);
	code->taken = taken;
}

struct clause clause_open(const struct routine *code)
{
	return (struct clause){ .start = code->steps.count, .taken = code->taken };
}

static void clause_leave(struct routine *code, struct clause *clause, enum plan_op jump,
			 struct operand condition)
{
	uint8_t tested = jump == PLAN_JUMP ? 0 : routine_plain(code, condition).value;

	routine_add(code, (struct plan_step){ .op = jump, .a = tested, .k = clause->exits });
	clause->exits = (int32_t)code->steps.count;
}

bool clause_require(struct routine *code, struct clause *clause, struct operand condition)
{
	if (operand_is_constant(condition))
		return clause_forbid(code, clause, constant(!condition.k));
	clause_leave(code, clause, PLAN_JUMP_IF_ZERO, condition);
	return true;
}

bool clause_forbid(struct routine *code, struct clause *clause, struct operand condition)
{
	if (operand_is(condition, 0))
		return true;
	clause_leave(code, clause,
		     operand_is_constant(condition) ? PLAN_JUMP : PLAN_JUMP_IF_NONZERO, condition);
	return !operand_is_constant(condition);
}

void clause_repeat(struct routine *code, const struct clause *clause)
{
	routine_add(code,
		    (struct plan_step){ .op = PLAN_JUMP,
					.k = (int32_t)(clause->start - code->steps.count - 1) });
}

void clause_close(struct routine *code, const struct clause *clause)
{
	for (int32_t exit = clause->exits; exit;) {
		struct plan_step *jump = &code->steps.items[exit - 1];
		int32_t earlier = jump->k;

		jump->k = (int32_t)code->steps.count - exit;
		exit = earlier;
	}
	code->taken = clause->taken;
}

bool clause_settle(struct routine *code, const struct clause *clause)
{
	clause_close(code, clause);
	for (size_t i = clause->start; i < code->steps.count; i++)
		if (step_has_effect(&code->steps.items[i]))
			return true;
	code->steps.count = clause->start;
	return false;
}
