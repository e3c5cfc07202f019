/* Takes out the steps that are never reached, lead nowhere, or compute what nothing uses. */
#include <stdlib.h>

#include "core/desc/plan_code.h"

/* What is known of the point before a step. There is one more for the end. */
struct point {
	uint64_t needed;
	int32_t new_index;
	bool is_reached;
};

static bool step_jumps(const struct plan_step *step)
{
	return step->op >= PLAN_JUMP && step->op <= PLAN_JUMP_IF_NONZERO;
}

static bool step_computes(const struct plan_step *step)
{
	return step->op == PLAN_LOAD || step->op >= PLAN_NARROW;
}

bool step_has_effect(const struct plan_step *step)
{
	return step->op >= PLAN_DECLINE && step->op < PLAN_LOAD;
}

static uint64_t bit(uint8_t value)
{
	return UINT64_C(1) << value;
}

static uint64_t step_inputs(const struct plan_step *step)
{
	if (step->op <= PLAN_DECLINE || step->op == PLAN_JUMP || step->op == PLAN_UNKNOWN)
		return 0;
	return bit(step->a) | (step_has_effect(step) || step->op >= PLAN_ADD ? bit(step->b) : 0);
}

/* Where step `i` may lead. Returns how many successors there are. */
static int step_successors(const struct routine *code, size_t i, size_t next[2])
{
	const struct plan_step *step = &code->steps.items[i];
	int count = 0;

	if (step->op != PLAN_JUMP && step->op != PLAN_DECLINE)
		next[count++] = i + 1;
	if (step_jumps(step))
		next[count++] = i + 1 + step->k;
	if (step->op == PLAN_SKIP_UNLESS)
		next[count++] = i + 2;
	return count;
}

/* A loop is entered only at its start, so one pass is enough. */
static void points_reach(const struct routine *code, struct point *points)
{
	points[0].is_reached = true;
	for (size_t i = 0, next[2]; i < code->steps.count; i++)
		for (int n = points[i].is_reached ? step_successors(code, i, next) : 0; n-- > 0;)
			points[next[n]].is_reached = true;
}

/* True if it learned something. */
static bool points_need(const struct routine *code, struct point *points)
{
	bool has_changed = false;

	for (size_t i = code->steps.count, next[2]; i-- > 0;) {
		const struct plan_step *step = &code->steps.items[i];
		uint64_t needed = 0;

		for (int n = step_successors(code, i, next); n-- > 0;)
			needed |= points[next[n]].needed;
		if (!step_computes(step))
			needed |= step_inputs(step);
		else if (needed & bit(step->to))
			needed = (needed & ~bit(step->to)) | step_inputs(step);
		has_changed |= needed != points[i].needed;
		points[i].needed = needed;
	}
	return has_changed;
}

static bool step_is_useful(const struct routine *code, const struct point *points, size_t i)
{
	const struct plan_step *step = &code->steps.items[i];

	if (!points[i].is_reached)
		return false;
	if (step_computes(step))
		return points[i + 1].needed & bit(step->to);
	return !step_jumps(step) || step->k || (i && step[-1].op == PLAN_SKIP_UNLESS);
}

/* True if it took out any. */
static bool steps_sift(struct routine *code, struct point *points)
{
	size_t count = code->steps.count;

	for (size_t i = 0; i < count; i++)
		points[i + 1].new_index = points[i].new_index + step_is_useful(code, points, i);
	for (size_t i = 0; i < count; i++) {
		struct plan_step step = code->steps.items[i];

		if (points[i].new_index == points[i + 1].new_index)
			continue;
		if (step_jumps(&step))
			step.k = points[i + 1 + step.k].new_index - points[i + 1].new_index;
		code->steps.items[points[i].new_index] = step;
	}
	code->steps.count = points[count].new_index;
	return code->steps.count < count;
}

/* A jump forward to a jump forward goes straight to where that leads. */
static void jumps_shorten(struct routine *code)
{
	for (size_t i = code->steps.count; i-- > 0;) {
		struct plan_step *step = &code->steps.items[i];

		if (!step_jumps(step) || step->k < 0 || i + 1 + step->k == code->steps.count)
			continue;

		const struct plan_step *target = step + 1 + step->k;

		if (target->op == PLAN_JUMP && target->k >= 0)
			step->k += 1 + target->k;
	}
}

/* True if there were any. */
static bool unknowns_decline(struct routine *code)
{
	bool has_any = false;

	VEC_FOR_EACH (step, &code->steps) {
		if (step->op == PLAN_UNKNOWN) {
			*step = (struct plan_step){ .op = PLAN_DECLINE };
			has_any = true;
		}
	}
	return has_any;
}

uint64_t routine_tidy(struct routine *code, uint64_t needed)
{
	for (;;) {
		struct point *points = xcalloc(code->steps.count + 1, sizeof *points);

		points[code->steps.count].needed = needed;
		jumps_shorten(code);
		points_reach(code, points);
		while (points_need(code, points))
			;

		uint64_t needed_before = points[0].needed & ~bit(PLAN_ZERO);
		bool has_changed = steps_sift(code, points) || unknowns_decline(code);

		free(points);
		if (!has_changed)
			return needed_before;
	}
}
