/*
 * The steps of a plan while it is being written. What is known beforehand is worked out here and
 * costs no step, and steps whose results turn out to be of no use are taken out again.
 */
#ifndef STRATA_DESC_PLAN_CODE_H
#define STRATA_DESC_PLAN_CODE_H

#include <stdbool.h>

#include "core/base/alloc.h"
#include "plan.h"

/* The values from PLAN_TEMPORARY up to this pass from entry to exit. The rest are scratch. */
enum { PLAN_SCRATCH = 32 };

/* Sets `to` to what no step can compute. If anything uses that, this becomes PLAN_DECLINE. */
enum { PLAN_UNKNOWN = UINT8_MAX };

/* The number in one of the plan's values, plus a constant. */
struct operand {
	uint8_t value;
	bool is_narrow; /* Its high 32 bits are known to be zero. */
	int64_t k;
};

/* Steps that run off their end. All zero is empty. */
struct routine {
	VEC(struct plan_step) steps;
	uint64_t taken; /* A bit for each scratch value that is in use. */
};

/* Steps that may be left early, and whose scratch values are free again after them. */
struct clause {
	size_t start;
	uint64_t taken;
	int32_t exits; /* The last jump to its end, counted from 1; its k is the one before. */
};

static inline struct operand constant(int64_t k)
{
	return (struct operand){ .value = PLAN_ZERO, .k = k };
}

static inline bool operand_is_constant(struct operand operand)
{
	return operand.value == PLAN_ZERO;
}

static inline bool operand_is(struct operand operand, int64_t k)
{
	return operand_is_constant(operand) && operand.k == k;
}

void routine_add(struct routine *code, struct plan_step step);
/* Moves the steps of `more` to the end of `code`. */
void routine_append(struct routine *code, struct routine *more);
void routine_free(struct routine *code);

struct operand routine_unknown(struct routine *code);
/* `op` is PLAN_ADD or a later one. */
struct operand routine_apply(struct routine *code, enum plan_op op, struct operand a,
			     struct operand b);
struct operand routine_not(struct routine *code, struct operand a);
struct operand routine_narrow(struct routine *code, struct operand a, uint32_t size,
			      bool is_signed);
struct operand routine_load(struct routine *code, struct operand address, uint32_t size);
/* A scratch value of its own, which routine_assign may change. */
struct operand routine_variable(struct routine *code, struct operand initial);
void routine_assign(struct routine *code, struct operand variable, struct operand to);
/* The same number, with no constant part. */
struct operand routine_plain(struct routine *code, struct operand a);

/* PLAN_COPY, PLAN_STRING, PLAN_FD_PATH and the like. */
void routine_capture(struct routine *code, enum plan_op op, struct operand a, struct operand size);
void routine_decline(struct routine *code);

struct clause clause_open(const struct routine *code);
/* These leave the clause unless, or if, `condition` holds. False if they always would. */
bool clause_require(struct routine *code, struct clause *clause, struct operand condition);
bool clause_forbid(struct routine *code, struct clause *clause, struct operand condition);
/* Goes back to the clause's start. */
void clause_repeat(struct routine *code, const struct clause *clause);
/* Ends a clause that assigns to variables outside it. */
void clause_close(struct routine *code, const struct clause *clause);
/* Ends a clause that is there to capture. If it does not, it is taken out and this is false. */
bool clause_settle(struct routine *code, const struct clause *clause);

/* plan_tidy.c. Given the values that are needed after the code, returns those needed before it. */
uint64_t routine_tidy(struct routine *code, uint64_t needed);
bool step_has_effect(const struct plan_step *step);

struct choice_arm {
	int64_t key;
	uint32_t body;
};

/* plan_choice.c: runs one of several routines, by a number. All zero is empty. */
struct choice {
	VEC(struct routine) bodies; /* No two alike. The first is the default. */
	VEC(struct choice_arm) arms;
};

/* Takes over `body`, or declines in its place if it is too long. Returns its index. */
uint32_t choice_add_body(struct choice *choice, struct routine *body, size_t steps_max);
void choice_add_arm(struct choice *choice, int64_t key, uint32_t body);
/* Writes the choice and frees it. */
void routine_choose(struct routine *code, struct operand selector, struct choice *choice);

#endif
