/* Copies and loads from where values will lie. */
#include "core/desc/plan_walk.h"

enum { WORD = sizeof(uint64_t) };

struct spot spot_after(struct planner *planner, const struct spot *spot, uint32_t offset)
{
	struct routine *code = planner->code;
	struct spot rest = *spot;

	if (spot->kind == SPOT_MEMORY)
		rest.at = routine_apply(code, PLAN_ADD, spot->at, constant(offset));
	else
		rest.offset += offset;
	if (!operand_is(spot->room, -1))
		rest.room =
			routine_apply(code, PLAN_SUBTRACT, spot->room,
				      routine_apply(code, PLAN_MIN, spot->room, constant(offset)));
	if (spot->copied != UINT64_MAX)
		rest.copied -= MIN(spot->copied, offset);
	return rest;
}

static void registers_read(struct planner *planner, uint32_t offset, uint64_t size)
{
	for (uint32_t i = offset / WORD; i < CALL_REGS && size; i++, size -= MIN(size, WORD))
		planner->reads |= UINT32_C(1) << i;
}

bool spot_needs_copy(const struct planner *planner, const struct spot *spot)
{
	uint64_t room = operand_is_constant(spot->room) ? (uint64_t)spot->room.k : UINT64_MAX;

	return spot->kind == SPOT_MEMORY && spot->phase == planner->now && spot->copied < room;
}

void spot_copy(struct planner *planner, struct spot *spot, struct operand size)
{
	uint64_t most = operand_is_constant(size) ? (uint64_t)size.k : UINT64_MAX;

	if (spot->kind == SPOT_REGISTERS)
		registers_read(planner, spot->offset, most);
	if (!spot_needs_copy(planner, spot) || most <= spot->copied)
		return;
	routine_capture(planner->code, PLAN_COPY, spot->at, size);
	if (operand_is_constant(size))
		spot->copied = most;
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

static struct operand pieces_bits(struct planner *planner, const struct spot *spot, uint32_t size)
{
	const struct expr *piece = tables_expr(planner->tables, spot->pieces);
	const struct frame *frame = planner->frame;
	enum phase phase = planner->phase;
	uint32_t offset = spot->offset;

	for (; piece->b && offset >= piece->value; piece = tables_expr(planner->tables, piece->b))
		offset -= piece->value;
	planner->frame = spot->frame;
	planner->phase = spot->phase;

	struct operand number = plan_expr(planner, piece->a);

	planner->frame = frame;
	planner->phase = phase;
	return bits_within(planner, number, offset, size, piece->value);
}

struct operand spot_bits(struct planner *planner, const struct spot *spot, uint32_t size)
{
	switch (spot->kind) {
	case SPOT_MEMORY:
		return spot->phase == planner->now ? routine_load(planner->code, spot->at, size)
						   : carried_load(planner, spot->at, size);
	case SPOT_REGISTERS:
		return bits_within(planner, (struct operand){ .value = spot->offset / WORD },
				   spot->offset % WORD, size, WORD);
	case SPOT_NUMBER:
		return bits_within(planner, spot->at, spot->offset, size, WORD);
	default:
		return pieces_bits(planner, spot, size);
	}
}

struct operand spot_scalar(struct planner *planner, const struct spot *spot,
			   const struct type *type)
{
	struct operand bits = spot_bits(planner, spot, type->size);
	bool is_signed = type->traits & TRAIT_SIGNED;

	if (spot->kind == SPOT_MEMORY && !is_signed)
		return bits;
	return routine_narrow(planner->code, bits, type->size, is_signed);
}

bool spot_require_room(struct planner *planner, struct block *block, const struct spot *spot,
		       uint64_t size)
{
	return block_forbid(planner->code, block,
			    routine_apply(planner->code, PLAN_BELOW, spot->room, constant(size)));
}

static struct spot spot_of_pieces(struct planner *planner, uint32_t list)
{
	struct spot spot = { .kind = SPOT_PIECES,
			     .phase = planner->phase,
			     .room = constant(0),
			     .pieces = list,
			     .frame = planner->frame };

	plan_expr_list(planner, list);
	for (; list; list = tables_expr(planner->tables, list)->b)
		spot.room.k += tables_expr(planner->tables, list)->value;
	return spot;
}

struct spot spot_of_field(struct planner *planner, const struct field *field)
{
	if (field->site == SITE_OFFSET)
		return spot_after(planner, &planner->frame->spot, field->location);
	if (field->site == SITE_PIECES)
		return spot_of_pieces(planner, field->location);

	struct operand number = plan_expr(planner, field->location);

	if (field->site == SITE_VALUE)
		return spot_of_number(number);

	struct spot spot = spot_at(planner, number);

	spot.phase =
		field == signature_result(planner->tables, planner->signature) ? AT_EXIT : AT_ENTRY;
	return spot;
}
