/*
 * AAPCS64. A value made of one to four floats of one size takes a vector register for each. Any
 * other takes general registers if it has up to 16 bytes, and else goes by reference. Once a value
 * has not fitted in its kind of register, no later one takes that kind.
 */
#include "core/desc/placing.h"
#include "event.h"

enum { WORD = 8, MEMBERS_MAX = 4 };

/* The size of each of its floats, if it has nothing else and they are all alike; else 0. */
static uint32_t float_width(const struct tables *tables, const struct type *type)
{
	uint32_t width = 0;

	type = type_core(tables, type);
	if (type->integer_bytes || !type->float_bytes)
		return 0;
	if (type->kind == TYPE_ARRAY)
		return float_width(tables, tables_type(tables, type->inner));
	if (type->kind != TYPE_STRUCT)
		return type->size;
	for (uint32_t i = 0; i < type->count; i++) {
		const struct field *field = &tables_fields(tables, type)[i];

		if (field->site != SITE_OFFSET)
			continue;

		uint32_t each = float_width(tables, tables_type(tables, field->type));

		if (!each || (width && each != width))
			return 0;
		width = each;
	}
	return width;
}

/* How a value is cut up. */
struct parts {
	enum vararg_class class;
	uint32_t count, width;
	bool is_by_reference;
};

static struct parts parts_of(const struct parser *parser, const struct field *field)
{
	const struct type *type = field_type(parser, field);
	uint32_t width = float_width(parser->tables, type);

	if (width && type->size <= MEMBERS_MAX * width)
		return (struct parts){ VARARG_VECTOR, type->size / width, width, false };
	if (type->size > 2 * WORD)
		return (struct parts){ VARARG_INTEGER, 1, WORD, true };
	return (struct parts){ VARARG_INTEGER, (type->size + WORD - 1) / WORD, WORD, false };
}

static void set_in_row(struct parser *parser, struct field *field, enum expr_op op, uint32_t first,
		       struct parts parts)
{
	const uint32_t registers[MEMBERS_MAX] = { first, first + 1, first + 2, first + 3 };

	if (parts.width > WORD) /* Only the low half of a vector register is captured. */
		field_set_unknown(parser, field);
	else if (parts.is_by_reference)
		field_set(field, SITE_ADDRESS, expr_new(parser, EXPR_REGISTER, 0, 0, first));
	else if (parts.count > 1)
		field_set_pieces(parser, field, op, registers, parts.count, parts.width);
	else if (op == EXPR_RESULT)
		field_set(field, SITE_VALUE, expr_new(parser, op, 0, 0, first));
	else
		field_set(field, SITE_OFFSET, WORD * first);
}

static void argument_place(struct parser *parser, struct field *field,
			   uint32_t used[VARARG_CLASSES])
{
	const struct convention *convention = &conventions[ABI_AARCH64];
	struct parts parts = parts_of(parser, field);
	bool is_vector = parts.class == VARARG_VECTOR;
	bool is_wide = !parts.is_by_reference && field_type(parser, field)->align > WORD;
	uint32_t limit = is_vector ? convention->vector_count : convention->integer_count;
	uint32_t first = align_up(used[parts.class], is_wide && !is_vector ? 2 : 1);

	used[parts.class] = MIN(first + parts.count, limit);
	if (first + parts.count <= limit) {
		set_in_row(parser, field, EXPR_REGISTER, first + (is_vector ? CALL_REG_VECTOR : 0),
			   parts);
	} else if (parts.is_by_reference) {
		field_set_unknown(parser, field);
		used[VARARG_STACK] += WORD;
	} else {
		field_set_on_stack(parser, field, is_wide ? 2 * WORD : WORD, used);
	}
}

static void result_place(struct parser *parser, struct field *result, uint32_t used[VARARG_CLASSES])
{
	struct parts parts = parts_of(parser, result);
	uint32_t first = parts.class == VARARG_VECTOR ? RESULT_VECTOR : RESULT_INT;

	(void)used;
	if (parts.count > 2)
		field_set_unknown(parser, result);
	else
		set_in_row(parser, result, EXPR_RESULT,
			   parts.is_by_reference ? conventions[ABI_AARCH64].result_address : first,
			   parts);
}

const struct placing placing_aarch64 = { result_place, argument_place };
