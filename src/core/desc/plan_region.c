/* Copies and loads from where values will lie. */
#include "core/desc/plan_walk.h"

enum { WORD = sizeof(uint64_t) };

struct region region_after(struct planner *planner, const struct region *region, uint32_t offset)
{
	struct routine *code = planner->code;
	struct region rest = *region;

	if (region->kind == REGION_MEMORY)
		rest.at = routine_apply(code, PLAN_ADD, region->at, constant(offset));
	else
		rest.offset += offset;
	if (!operand_is(region->room, -1))
		rest.room = routine_apply(
			code, PLAN_SUBTRACT, region->room,
			routine_apply(code, PLAN_MIN, region->room, constant(offset)));
	if (region->copied != UINT64_MAX)
		rest.copied -= MIN(region->copied, offset);
	return rest;
}

static void registers_read(struct planner *planner, uint32_t offset, uint64_t size)
{
	for (uint32_t i = offset / WORD; i < CALL_REGS && size; i++, size -= MIN(size, WORD))
		planner->reads |= UINT32_C(1) << i;
}

bool region_needs_copy(const struct planner *planner, const struct region *region)
{
	uint64_t room = operand_is_constant(region->room) ? (uint64_t)region->room.k : UINT64_MAX;

	return region->kind == REGION_MEMORY && region->phase == planner->now &&
	       region->copied < room;
}

void region_copy(struct planner *planner, struct region *region, struct operand size)
{
	uint64_t most = operand_is_constant(size) ? (uint64_t)size.k : UINT64_MAX;

	if (region->kind == REGION_REGISTERS)
		registers_read(planner, region->offset, most);
	if (!region_needs_copy(planner, region) || most <= region->copied)
		return;
	routine_capture(planner->code, PLAN_COPY, region->at, size);
	if (operand_is_constant(size))
		region->copied = most;
}

/* At exit, what memory held at entry. Its address must have been known then. */
static struct operand carried_load(struct planner *planner, struct operand address, uint32_t size)
{
	uint8_t to = PLAN_TEMPORARY + planner->carried;
	bool is_known = address.value < CALL_REGS ||
			(address.value >= PLAN_TEMPORARY && address.value < to);

	if (!is_known || to == PLAN_SCRATCH || address.k != (int32_t)address.k)
		return routine_unknown(planner->code);
	planner->carried++;
	routine_add(&planner->carry, (struct plan_step){ PLAN_ADD, to, PLAN_ZERO, PLAN_ZERO, 0 });
	routine_add(&planner->carry,
		    (struct plan_step){ PLAN_JUMP_IF_ZERO, 0, address.value, 0, 1 });
	routine_add(&planner->carry,
		    (struct plan_step){ PLAN_LOAD, to, address.value, size, (int32_t)address.k });
	return (struct operand){ .value = to, .is_narrow = size <= 4 };
}

static struct operand bits_within(struct planner *planner, struct operand number, uint32_t offset,
				  uint32_t size, uint32_t number_size)
{
	if (offset + size > number_size)
		return routine_unknown(planner->code);
	return routine_apply(planner->code, PLAN_RIGHT, number, constant(8 * offset));
}

static struct operand pieces_bits(struct planner *planner, const struct region *region,
				  uint32_t size)
{
	const struct expr *piece = tables_expr(planner->tables, region->pieces);
	const struct scope *scope = planner->scope;
	enum phase phase = planner->phase;
	uint32_t offset = region->offset;

	for (; piece->b && offset >= piece->value; piece = tables_expr(planner->tables, piece->b))
		offset -= piece->value;
	planner->scope = region->scope;
	planner->phase = region->phase;

	struct operand number = plan_expr(planner, piece->a);

	planner->scope = scope;
	planner->phase = phase;
	return bits_within(planner, number, offset, size, piece->value);
}

struct operand region_bits(struct planner *planner, const struct region *region, uint32_t size)
{
	switch (region->kind) {
	case REGION_MEMORY:
		return region->phase == planner->now ? routine_load(planner->code, region->at, size)
						     : carried_load(planner, region->at, size);
	case REGION_REGISTERS:
		return bits_within(planner, (struct operand){ .value = region->offset / WORD },
				   region->offset % WORD, size, WORD);
	case REGION_NUMBER:
		return bits_within(planner, region->at, region->offset, size, WORD);
	default:
		return pieces_bits(planner, region, size);
	}
}

struct operand region_scalar(struct planner *planner, const struct region *region,
			     const struct type *type)
{
	struct operand bits = region_bits(planner, region, type->size);
	bool is_signed = type->traits & TRAIT_SIGNED;

	if (region->kind == REGION_MEMORY && !is_signed)
		return bits;
	return routine_narrow(planner->code, bits, type->size, is_signed);
}

bool region_require_room(struct planner *planner, struct clause *clause,
			 const struct region *region, uint64_t size)
{
	return clause_forbid(
		planner->code, clause,
		routine_apply(planner->code, PLAN_BELOW, region->room, constant(size)));
}

static struct region region_of_pieces(struct planner *planner, uint32_t list)
{
	struct region region = { .kind = REGION_PIECES,
				 .phase = planner->phase,
				 .room = constant(0),
				 .pieces = list,
				 .scope = planner->scope };

	plan_expr_list(planner, list);
	for (; list; list = tables_expr(planner->tables, list)->b)
		region.room.k += tables_expr(planner->tables, list)->value;
	return region;
}

struct region region_of_field(struct planner *planner, const struct field *field)
{
	if (field->site == SITE_OFFSET)
		return region_after(planner, &planner->scope->region, field->location);
	if (field->site == SITE_PIECES)
		return region_of_pieces(planner, field->location);

	struct operand number = plan_expr(planner, field->location);

	if (field->site == SITE_VALUE)
		return region_of_number(number);

	struct region region = region_at(planner, number);

	region.phase =
		field == signature_result(planner->tables, planner->signature) ? AT_EXIT : AT_ENTRY;
	return region;
}
