/*
 * A choice is a binary search, then the default, then the other bodies. An arm that does what the
 * default does is not searched for, so hundreds of requests with nothing to copy cost nothing.
 * Until the bodies are placed, each PLAN_JUMP before them has the index of one for its k.
 */
#include <stdlib.h>
#include <string.h>

#include "core/desc/plan_code.h"

enum { ARMS_TRIED_IN_TURN = 4 };

static bool routines_match(const struct routine *a, const struct routine *b)
{
	return a->steps.count == b->steps.count &&
	       (!a->steps.count || memcmp(a->steps.items, b->steps.items,
					  a->steps.count * sizeof *a->steps.items) == 0);
}

uint32_t choice_add_body(struct choice *choice, struct routine *body, size_t steps_max)
{
	uint32_t index = 0;

	if (body->steps.count > steps_max) {
		routine_free(body);
		routine_decline(body);
	}
	while (index < choice->bodies.count && !routines_match(&choice->bodies.items[index], body))
		index++;
	if (index == choice->bodies.count)
		VEC_PUSH(&choice->bodies, *body);
	else
		routine_free(body);
	*body = (struct routine){ 0 };
	return index;
}

void choice_add_arm(struct choice *choice, int64_t key, uint32_t body)
{
	if (body)
		VEC_PUSH(&choice->arms, (struct choice_arm){ key, body });
}

static int arms_compare(const void *a, const void *b)
{
	int32_t left = (int32_t)((const struct choice_arm *)a)->key;
	int32_t right = (int32_t)((const struct choice_arm *)b)->key;

	return (left > right) - (left < right);
}

/*
 * The search looks at 32 bits. A selector that has more takes the default, or declines if it might
 * be for an arm that has more.
 */
static void choice_narrow(struct routine *code, struct operand selector, struct choice *choice)
{
	struct clause clause = clause_open(code);
	bool is_signed = false;
	size_t kept = 0;

	VEC_FOR_EACH (arm, &choice->arms)
		is_signed |= arm->key < 0;
	VEC_FOR_EACH (arm, &choice->arms)
		if (arm->key == (is_signed ? (int64_t)(int32_t)arm->key : (uint32_t)arm->key))
			choice->arms.items[kept++] = *arm;

	bool has_wide_arms = kept < choice->arms.count;

	choice->arms.count = kept;
	if (selector.is_narrow && !is_signed)
		return;
	clause_require(code, &clause,
		       routine_apply(code, PLAN_XOR, selector,
				     routine_narrow(code, selector, 4, is_signed)));
	routine_add(code, (struct plan_step){ .op = has_wide_arms ? PLAN_DECLINE : PLAN_JUMP });
	clause_close(code, &clause);
}

static void search_write(struct routine *code, struct operand selector,
			 const struct choice_arm *arms, size_t count)
{
	if (count <= ARMS_TRIED_IN_TURN) {
		for (size_t i = 0; i < count; i++) {
			routine_add(code, (struct plan_step){ .op = PLAN_SKIP_UNLESS,
							      .a = selector.value,
							      .k = (int32_t)arms[i].key });
			routine_add(code, (struct plan_step){ .op = PLAN_JUMP,
							      .k = (int32_t)arms[i].body });
		}
		routine_add(code, (struct plan_step){ .op = PLAN_JUMP });
		return;
	}

	struct clause lower = clause_open(code);
	size_t half = count / 2;

	clause_require(code, &lower,
		       routine_apply(code, PLAN_LESS, selector, constant((int32_t)arms[half].key)));
	code->taken = lower.taken;
	search_write(code, selector, arms, half);
	clause_close(code, &lower);
	search_write(code, selector, arms + half, count - half);
}

static void choice_write(struct routine *code, struct operand selector, struct choice *choice)
{
	struct clause whole = clause_open(code);
	size_t *starts = xcalloc(choice->bodies.count, sizeof *starts);

	choice_narrow(code, selector, choice);
	qsort(choice->arms.items, choice->arms.count, sizeof *choice->arms.items, arms_compare);
	selector = choice->arms.count > ARMS_TRIED_IN_TURN ? routine_narrow(code, selector, 4, true)
							   : routine_plain(code, selector);
	search_write(code, selector, choice->arms.items, choice->arms.count);
	for (size_t i = 0; i < choice->bodies.count; i++) {
		starts[i] = code->steps.count;
		routine_append(code, &choice->bodies.items[i]);
		clause_require(code, &whole, constant(false));
	}
	for (size_t i = whole.start; i < starts[0]; i++) {
		struct plan_step *step = &code->steps.items[i];

		if (step->op == PLAN_JUMP)
			step->k = (int32_t)(starts[step->k] - i - 1);
	}
	clause_close(code, &whole);
	free(starts);
}

void routine_choose(struct routine *code, struct operand selector, struct choice *choice)
{
	uint32_t known = 0;

	VEC_FOR_EACH (arm, &choice->arms)
		if (operand_is(selector, arm->key))
			known = arm->body;
	if (operand_is_constant(selector) || !choice->arms.count)
		routine_append(code, &choice->bodies.items[known]);
	else
		choice_write(code, selector, choice);
	VEC_FOR_EACH (body, &choice->bodies)
		routine_free(body);
	free(choice->bodies.items);
	free(choice->arms.items);
}
