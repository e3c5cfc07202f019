/* Plans for whole calls: their arguments, results and cases. */
#include "core/desc/planner.h"

#include <fcntl.h>
#include <stdlib.h>

#include "core/desc/plan_walk.h"
#include "core/desc/signature.h"

#define CARRIED_VALUES ((UINT64_C(1) << PLAN_SCRATCH) - (UINT64_C(1) << PLAN_TEMPORARY))
#define RESULT_VALUES ((UINT64_C(1) << PLAN_TEMPORARY) - (UINT64_C(1) << PLAN_RESULT))

/* A plan in the making, by phase. */
struct draft {
	struct routine code[2];
};

static void planner_turn(struct planner *planner, struct draft *draft, enum phase now)
{
	planner->code = &draft->code[now];
	planner->now = now;
	planner->phase = AT_ENTRY;
	planner->succeeded = constant(true);
}

static struct operand plan_success(struct planner *planner)
{
	const struct type *signature = planner->signature;

	if (!(signature->traits & TRAIT_FUNCTION))
		return routine_apply(planner->code, PLAN_BELOW,
				     (struct operand){ .value = PLAN_RESULT },
				     constant(-ERRNO_MAX));
	return signature->expr ? routine_not(planner->code, plan_expr(planner, signature->expr))
			       : constant(true);
}

static void plan_arguments(struct planner *planner)
{
	if (planner->now == AT_ENTRY && planner->needs->fd_paths &&
	    signature_has_bare_path(planner->tables, planner->signature))
		routine_capture(planner->code, PLAN_FD_PATH, constant(AT_FDCWD), constant(0));
	for (uint32_t i = 0; i < planner->signature->count; i++)
		if (planner->now == AT_EXIT || !(planner->scope->fields[i].traits & FIELD_AFTER))
			plan_field(planner, &planner->scope->fields[i]);
}

/* A function's result is shown even if it failed. */
static void plan_result(struct planner *planner)
{
	const struct type *signature = planner->signature;
	const struct field *result = signature_result(planner->tables, signature);
	struct clause clause = clause_open(planner->code);

	planner->phase = AT_EXIT;
	if (!(signature->traits & TRAIT_FUNCTION)) {
		clause_require(planner->code, &clause, planner->succeeded);
		planner->succeeded = constant(true);
	}
	plan_value(planner, planner_type(planner, result->type), region_of_field(planner, result));
	for (uint32_t i = 1; i <= signature->notes; i++)
		plan_field(planner, result + i);
	clause_settle(planner->code, &clause);
}

static void draft_tidy(struct draft *draft)
{
	routine_tidy(&draft->code[AT_ENTRY],
		     routine_tidy(&draft->code[AT_EXIT], 0) & CARRIED_VALUES);
}

static void planner_focus(struct planner *planner, const struct type *signature,
			  struct scope *scope)
{
	*scope = (struct scope){ tables_fields(planner->tables, signature),
				 { .kind = REGION_REGISTERS,
				   .room = constant(CALL_REGS * sizeof(uint64_t)) } };
	planner->signature = signature;
	planner->scope = scope;
	planner->work = 0;
}

/* Whether a call failed counts even if its data does not. */
static struct draft draft_of_signature(struct planner *planner, const struct type *signature)
{
	struct draft draft = { 0 };
	struct scope scope;

	planner_focus(planner, signature, &scope);
	planner_turn(planner, &draft, AT_ENTRY);
	if (planner->needs->data)
		plan_arguments(planner);
	planner_turn(planner, &draft, AT_EXIT);
	planner->succeeded = plan_success(planner);
	if (planner->needs->data) {
		plan_arguments(planner);
		plan_result(planner);
	}
	routine_append(&draft.code[AT_ENTRY], &planner->carry);
	draft_tidy(&draft);
	planner->code = NULL;
	planner->scope = NULL;
	return draft;
}

static struct draft draft_of_call(struct planner *planner, const struct type *signature);

/* Adds a case's bodies to the choices of both phases, and sets their indexes. */
static void case_add(struct planner *planner, struct draft draft, struct choice choices[2],
		     uint32_t bodies[2])
{
	for (enum phase now = AT_ENTRY; now <= AT_EXIT; now++)
		bodies[now] =
			choice_add_body(&choices[now], &draft.code[now], planner->arm_steps_max);
}

static struct draft draft_of_cases(struct planner *planner, const struct type *signature)
{
	struct draft draft = { 0 };
	struct operand selectors[2];
	struct choice choices[2] = { 0 };
	struct scope scope;
	uint32_t bodies[2];
	int64_t planned = 0;

	planner_focus(planner, signature, &scope);
	for (enum phase now = AT_ENTRY; now <= AT_EXIT; now++) {
		planner_turn(planner, &draft, now);
		selectors[now] = plan_expr(planner, signature->expr);
	}
	routine_append(&draft.code[AT_ENTRY], &planner->carry);

	uint8_t carried = planner->carried;

	case_add(planner, draft_of_signature(planner, signature), choices, bodies);
	for (const struct entry *arm = NULL;
	     (arm = tables_next(planner->tables, signature->owner, arm)); planned = arm->value) {
		planner->carried = carried;
		if (arm->value != planned)
			case_add(planner, draft_of_call(planner, planner_type(planner, arm->value)),
				 choices, bodies);
		for (enum phase now = AT_ENTRY; now <= AT_EXIT; now++)
			choice_add_arm(&choices[now], arm->key, bodies[now]);
	}
	for (enum phase now = AT_ENTRY; now <= AT_EXIT; now++)
		routine_choose(&draft.code[now], selectors[now], &choices[now]);
	draft_tidy(&draft);
	return draft;
}

static struct draft draft_of_call(struct planner *planner, const struct type *signature)
{
	return signature->owner && planner->needs->data ? draft_of_cases(planner, signature)
							: draft_of_signature(planner, signature);
}

/* Writes `code` at the end of the plan. A jump to its end ends there and then. */
static void plan_add(struct plan *plan, const struct routine *code)
{
	size_t left = code->steps.count;

	VEC_FOR_EACH (step, &code->steps) {
		bool ends = step->op == PLAN_JUMP && (size_t)step->k == left - 1;

		plan->steps[plan->count++] = ends ? (struct plan_step){ .op = PLAN_END } : *step;
		left--;
	}
	plan->steps[plan->count++] = (struct plan_step){ .op = PLAN_END };
}

/* NULL if it is too long. */
static struct plan *plan_of_draft(struct draft *draft, bool with_stack)
{
	struct routine *entry = &draft->code[AT_ENTRY], *exit = &draft->code[AT_EXIT];
	size_t count = entry->steps.count + exit->steps.count + 2 + with_stack;

	if (count > PLAN_STEPS_MAX)
		return NULL;

	struct plan *plan = xcalloc(1, sizeof *plan + count * sizeof *plan->steps);

	plan->keeps = (uint32_t)(routine_tidy(exit, 0) & ~RESULT_VALUES);
	if (with_stack)
		plan->steps[plan->count++] = (struct plan_step){ .op = PLAN_STACK };
	plan_add(plan, entry);
	if (exit->steps.count) {
		plan->exit = plan->count;
		plan_add(plan, exit);
	}
	return plan;
}

/* If the whole is too long, its longest arms give way. */
static struct plan *plan_of_signature(const struct plan_needs *needs, uint32_t signature,
				      uint64_t number)
{
	struct plan *plan = NULL;

	for (size_t steps_max = PLAN_STEPS_MAX; !plan && steps_max; steps_max /= 4) {
		struct planner planner = { .needs = needs,
					   .tables = &descriptions[ABI_NATIVE],
					   .number = number,
					   .arm_steps_max = steps_max };
		struct draft draft = { 0 };

		if (signature)
			draft = draft_of_call(&planner, planner_type(&planner, signature));
		plan = plan_of_draft(&draft, needs->stacks);
		if (plan)
			plan->reads = planner.reads;
		routine_free(&draft.code[AT_ENTRY]);
		routine_free(&draft.code[AT_EXIT]);
	}
	if (plan && plan->steps[needs->stacks].op == PLAN_DECLINE) {
		free(plan);
		return NULL;
	}
	return plan;
}

struct plan *plan_for_syscall(const struct plan_needs *needs, uint64_t number)
{
	if (needs->stops && syscall_set_has(needs->stops, ABI_NATIVE, number))
		return NULL;

	const struct entry *entry = tables_find(&descriptions[ABI_NATIVE], OWNER_SYSCALLS, number);
	struct plan *plan = plan_of_signature(needs, entry ? entry->value : 0, number);

	if (plan) {
		plan->reads = (1 << SYSCALL_ARGUMENTS) - 1;
		plan->keeps = 0;
	}
	return plan;
}

struct plan *plan_for_symbol(const struct plan_needs *needs, const struct symbol *symbol)
{
	if (symbol->abi != ABI_NATIVE ||
	    (needs->symbol_stops &&
	     nameset_match(needs->symbol_stops,
			   &(struct candidate){ symbol->name, NULL, symbol->module, true })))
		return NULL;

	struct plan *plan = plan_of_signature(needs, signature_of_symbol(symbol).type, 0);

	if (plan && __builtin_popcount(plan->keeps) > PLAN_KEEPS_MAX) {
		free(plan);
		return NULL;
	}
	return plan;
}
