/*
 * x86-64 splits a value of up to 16 bytes into eightbytes. One that holds only floats goes in a
 * vector register and any other in a general one, unless the whole value does not fit in those that
 * are left. Everything else, and every argument on i386, is on the stack above the return address.
 */
#include "core/desc/placing.h"
#include "event.h"

static bool type_is_in_memory(const struct parser *parser, const struct type *type)
{
	return parser->tables->abi == ABI_I386 || type->size > 16 ||
	       (type->traits & TRAIT_IN_MEMORY);
}

static enum vararg_class eightbyte_class(const struct type *type, uint32_t index)
{
	uint32_t bytes = 0xff << 8 * index;

	return (type->float_bytes & bytes) && !(type->integer_bytes & bytes) ? VARARG_VECTOR
									     : VARARG_INTEGER;
}

static bool argument_place_in_registers(struct parser *parser, struct field *field,
					uint32_t used[VARARG_CLASSES])
{
	const struct convention *convention = &conventions[parser->tables->abi];
	const struct type *type = field_type(parser, field);
	uint32_t integers = used[VARARG_INTEGER], vectors = used[VARARG_VECTOR];
	uint32_t registers[2] = { 0 };

	if (type_is_in_memory(parser, type))
		return false;
	for (uint32_t i = 0; 8 * i < type->size; i++) {
		bool is_vector = eightbyte_class(type, i) == VARARG_VECTOR;

		if (is_vector ? vectors == convention->vector_count
			      : integers == convention->integer_count)
			return false;
		registers[i] =
			is_vector ? CALL_REG_VECTOR + vectors++ : convention->integers[integers++];
	}
	used[VARARG_INTEGER] = integers;
	used[VARARG_VECTOR] = vectors;
	if (type->size > 8)
		field_set_pieces(parser, field, EXPR_REGISTER, registers, 2, 8);
	else
		field_set(field, SITE_OFFSET, 8 * registers[0]);
	return true;
}

static void result_place_in_registers(struct parser *parser, struct field *result)
{
	const struct type *type = field_type(parser, result);
	uint32_t next[] = { [VARARG_INTEGER] = RESULT_INT, [VARARG_VECTOR] = RESULT_VECTOR };
	uint32_t registers[2];

	for (uint32_t i = 0; i < 2; i++)
		registers[i] = next[eightbyte_class(type, i)]++;
	if (type->size > abi_word_size(parser->tables->abi))
		field_set_pieces(parser, result, EXPR_RESULT, registers, 2,
				 abi_word_size(parser->tables->abi));
	else
		field_set(result, SITE_VALUE, expr_new(parser, EXPR_RESULT, 0, 0, registers[0]));
}

static void result_place(struct parser *parser, struct field *result, uint32_t used[VARARG_CLASSES])
{
	const struct type *type = field_type(parser, result);
	bool is_i386 = parser->tables->abi == ABI_I386;
	bool is_number = type_core(parser->tables, type)->kind != TYPE_STRUCT;
	bool is_long_double = type->size == 16 && type->float_bytes == 0xffff &&
			      (type->traits & TRAIT_IN_MEMORY) && type->align == 16;

	if (is_i386 && is_number && type->float_bytes && type->size <= 8) {
		field_set(result, SITE_VALUE,
			  expr_new(parser, EXPR_RESULT, 0, 0,
				   type->size == 8 ? RESULT_VECTOR : RESULT_VECTOR2));
	} else if (is_i386 ? is_number && type->float_bytes : is_long_double) {
		/* It is in an x87 register, which is not captured whole. */
		field_set_unknown(parser, result);
	} else if (is_i386 ? is_number && type->size <= 8 : !type_is_in_memory(parser, type)) {
		result_place_in_registers(parser, result);
	} else {
		/* The caller passes, as a first argument, where the result goes. */
		field_set(result, SITE_ADDRESS, expr_new(parser, EXPR_RESULT, 0, 0, RESULT_INT));
		used[is_i386 ? VARARG_STACK : VARARG_INTEGER] = is_i386 ? 4 : 1;
	}
}

static void argument_place(struct parser *parser, struct field *field,
			   uint32_t used[VARARG_CLASSES])
{
	uint32_t alignment = parser->tables->abi == ABI_I386 ? 4 : field_type(parser, field)->align;

	if (!argument_place_in_registers(parser, field, used))
		field_set_on_stack(parser, field, alignment, used);
}

const struct placing placing_x86 = { result_place, argument_place };
