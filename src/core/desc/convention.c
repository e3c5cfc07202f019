/* Where arguments and results lie, worked out once when a signature is compiled. */
#include "core/desc/convention.h"

#include "core/desc/placing.h"
#include "event.h"

static const struct placing *const placings[ABI_COUNT] = {
	[ABI_X86_64] = &placing_x86,
	[ABI_I386] = &placing_x86,
	[ABI_AARCH64] = &placing_aarch64,
};

/* The right side of `=>` lies where the left does. */
static bool field_follows(struct field *field)
{
	if (!(field->traits & FIELD_AFTER))
		return false;
	field_set(field, field[-1].site, field[-1].location);
	return true;
}

void convention_place_syscall(struct parser *parser, const struct token *at, uint32_t count)
{
	uint32_t word = abi_word_size(parser->tables->abi), next = 0;

	for (uint32_t i = 0; i < parser->fields.count; i++) {
		struct field *field = &parser->fields.items[i];

		if (i >= count && field->site == SITE_UNPLACED)
			field_set(field, SITE_VALUE,
				  expr_new(parser, EXPR_RESULT, 0, 0, RESULT_INT));
		if (field->site == SITE_UNPLACED && !field_follows(field))
			field_set(field, SITE_OFFSET, next);
		if (field->site == SITE_OFFSET)
			next = align_up(field->location + field_type(parser, field)->size, word);
	}
	if (next > SYSCALL_ARGUMENTS * word)
		parser_fail(parser, at,
			    "these arguments need over six registers; check their types");
}

void field_set_unknown(struct parser *parser, struct field *field)
{
	field->type = type_new(parser, (struct type){ .kind = TYPE_UNKNOWN });
	field_set(field, SITE_OFFSET, 0);
}

void field_set_pieces(struct parser *parser, struct field *field, enum expr_op op,
		      const uint32_t *registers, uint32_t count, uint32_t width)
{
	uint32_t list = 0;

	for (uint32_t i = count; i-- > 0;)
		list = expr_new(parser, EXPR_LIST, expr_new(parser, op, 0, 0, registers[i]), list,
				width);
	field_set(field, SITE_PIECES, list);
}

void field_set_on_stack(struct parser *parser, struct field *field, uint32_t alignment,
			uint32_t used[VARARG_CLASSES])
{
	enum abi abi = parser->tables->abi;
	const struct type *type = field_type(parser, field);
	uint32_t word = abi_word_size(abi);
	uint32_t offset = align_up(used[VARARG_STACK], alignment);
	uint32_t base = expr_new(parser, EXPR_REGISTER, 0, 0, conventions[abi].stack_pointer);

	used[VARARG_STACK] = align_up(offset + type->size, word);
	field_set(field, SITE_ADDRESS,
		  expr_new(parser, EXPR_ADD, base,
			   expr_constant(parser, abi_registers(abi)->pushed + offset), 0));
}

static void varargs_place(struct parser *parser, struct field *field,
			  const uint32_t used[VARARG_CLASSES])
{
	struct type type = *field_type(parser, field);
	uint32_t list = 0;

	field_set(field, SITE_OFFSET, 0);
	if (!type.expr)
		return;
	for (int i = VARARG_CLASSES; i-- > 0;)
		list = expr_new(parser, EXPR_LIST, expr_constant(parser, used[i]), list, 0);
	type.expr = expr_new(parser, EXPR_LIST, type.expr, list, 0);
	field->type = type_new(parser, type);
}

void convention_place_function(struct parser *parser, uint32_t count)
{
	const struct placing *placing = placings[parser->tables->abi];
	uint32_t used[VARARG_CLASSES] = { 0 };

	if (parser->fields.items[count].site == SITE_UNPLACED)
		placing->result(parser, &parser->fields.items[count], used);
	for (uint32_t i = 0; i < count; i++) {
		struct field *field = &parser->fields.items[i];

		if (field->site != SITE_UNPLACED || field_follows(field))
			continue;
		if (field_type(parser, field)->kind == TYPE_PRINTF)
			varargs_place(parser, field, used);
		else
			placing->argument(parser, field, used);
	}
}
