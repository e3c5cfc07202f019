/*
 * The planner walks a description as the decoder does, but before any call is made. Where the
 * decoder has a number it has an operand, where the decoder decides it writes a branch, and where
 * the decoder reads it writes a copy. It walks once for the entry and once for the exit.
 */
#ifndef STRATA_DESC_PLAN_WALK_H
#define STRATA_DESC_PLAN_WALK_H

#include "core/desc/plan_code.h"
#include "core/desc/planner.h"
#include "core/desc/tables.h"

enum region_kind { REGION_MEMORY, REGION_REGISTERS, REGION_NUMBER, REGION_PIECES };

/* Where a value will lie: the decoder's region, with operands for its numbers. */
struct region {
	enum region_kind kind;
	enum phase phase;
	struct operand at; /* Its address, or the number that holds it. */
	struct operand room;
	uint64_t copied; /* So many bytes are copied already, as far as there is room. */
	uint32_t offset; /* Into the registers, the number or the pieces. */
	uint32_t pieces; /* A list of expressions, in `scope`. */
	const struct scope *scope;
};

/* The struct or call whose fields expressions name. */
struct scope {
	const struct field *fields;
	struct region region;
};

struct planner {
	const struct plan_needs *needs;
	const struct tables *tables;
	uint64_t number;      /* Of a system call. */
	size_t arm_steps_max; /* A longer arm of a choice declines. */
	uint32_t reads;

	const struct type *signature;
	const struct scope *scope;
	struct routine *code;
	enum phase now;   /* When `code` runs. */
	enum phase phase; /* In which the decoder follows pointers. */
	struct operand succeeded;
	uint32_t depth, work; /* Bounded, since a description may be hostile. */

	/* Steps for the end of the entry, which load what the exit must know of memory then. */
	struct routine carry;
	uint8_t carried; /* How many values they set. */
};

static inline const struct type *planner_type(const struct planner *planner, uint32_t index)
{
	return tables_type(planner->tables, index);
}

static inline struct region region_at(const struct planner *planner, struct operand address)
{
	return (struct region){ .phase = planner->phase, .at = address, .room = constant(-1) };
}

static inline struct region region_of_number(struct operand number)
{
	return (struct region){ .kind = REGION_NUMBER,
				.at = number,
				.room = constant(sizeof(uint64_t)) };
}

/* plan_region.c */
struct region region_after(struct planner *planner, const struct region *region, uint32_t offset);
/* Copies the first `size` bytes, which must be within its room. */
void region_copy(struct planner *planner, struct region *region, struct operand size);
bool region_needs_copy(const struct planner *planner, const struct region *region);
/* Its first `size` bytes, up to 8, with anything above them. It copies nothing. */
struct operand region_bits(struct planner *planner, const struct region *region, uint32_t size);
struct operand region_scalar(struct planner *planner, const struct region *region,
			     const struct type *type);
/* Leaves the clause unless there is room for `size` bytes. False if there never is. */
bool region_require_room(struct planner *planner, struct clause *clause,
			 const struct region *region, uint64_t size);
struct region region_of_field(struct planner *planner, const struct field *field);

/* plan_expr.c */
/* False, after declining, if the walk has gone too far. Otherwise the caller lowers `depth`. */
bool planner_descend(struct planner *planner);
struct operand plan_expr(struct planner *planner, uint32_t index);
/* Only for what the expressions read. */
void plan_expr_list(struct planner *planner, uint32_t list);

/* plan_type.c */
void plan_value(struct planner *planner, const struct type *type, struct region region);
void plan_field(struct planner *planner, const struct field *field);
struct operand plan_record_length(struct planner *planner, const struct type *type,
				  const struct region *region);

/* plan_sequence.c */
void plan_data(struct planner *planner, const struct type *type, struct region region);
void plan_array(struct planner *planner, const struct type *type, struct region region);
void plan_varargs(struct planner *planner, const struct type *type);

#endif
