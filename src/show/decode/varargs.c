/*
 * The arguments that a printf format asks for. They are taken from where the fixed arguments left
 * off. At a conversion that is not understood, the rest are not known, and none is guessed.
 */
#include <string.h>

#include "conversion.h"
#include "core/desc/convention.h"
#include "show/decode/walk.h"

struct varargs {
	struct walk *walk;
	int64_t used[VARARG_CLASSES];
};

static struct region vararg_take(struct varargs *args, enum vararg_class class, uint32_t size)
{
	const struct call *call = args->walk->call;
	const struct convention *convention = &conventions[call->abi];
	uint32_t word = abi_word_size(call->abi);
	const uint64_t *reg = NULL;

	if (class == VARARG_INTEGER && args->used[class] < convention->integer_count)
		reg = &call->regs[convention->integers[args->used[class]++]];
	if (class == VARARG_VECTOR && args->used[class] < convention->vector_count)
		reg = &call->regs[CALL_REG_VECTOR + args->used[class]++];
	if (reg)
		return (struct region){ .bytes = (const uint8_t *)reg, .loaded = 8, .room = 8 };

	uint64_t offset = align_up(args->used[VARARG_STACK], size == 16 ? 16 : word);

	args->used[VARARG_STACK] = align_up(offset + size, word);
	return region_at(args->walk,
			 call->regs[convention->stack_pointer] + abi_registers(call->abi)->pushed +
				 offset,
			 size);
}

/* Returns its value, if it is a scalar. */
static int64_t vararg_walk(struct varargs *args, enum number_format format, uint32_t size)
{
	bool has_quads = conventions[args->walk->call->abi].has_quad_floats;
	enum vararg_class class = format != NUMBER_FLOAT   ? VARARG_INTEGER
				  : size == 8 || has_quads ? VARARG_VECTOR
							   : VARARG_STACK;
	struct type type = { .kind = TYPE_NUMBER,
			     .format = format,
			     .size = size,
			     .traits = format == NUMBER_SIGNED ? TRAIT_SIGNED : 0 };
	struct region region = vararg_take(args, class, size);
	uint64_t number;

	/* Only the low half of a vector register is captured. */
	if (region.room < size) {
		emit_value(args->walk, &(struct value){ .kind = VALUE_UNKNOWN });
		return 0;
	}
	walk_value(args->walk, &type, &region);
	region_number(args->walk, &region, &type, &number);
	return number;
}

static void vararg_walk_string(struct varargs *args, int64_t precision)
{
	struct walk *walk = args->walk;
	uint32_t word = abi_word_size(walk->call->abi);
	struct region pointer = vararg_take(args, VARARG_INTEGER, word);

	if (!region_load(walk, &pointer, word)) {
		emit_unreadable(walk, &pointer);
		return;
	}

	struct region text = region_at(walk, region_uint(&pointer, 0, word), UINT64_MAX);

	if (text.address)
		walk_data(walk, DATA_CHARS, &text,
			  precision < 0 ? UINT64_MAX : (uint64_t)precision);
	else
		emit_number(walk, NUMBER_POINTER, 0);
}

static void conversion_walk(struct varargs *args, const struct conversion *conversion)
{
	static const uint8_t formats[] = {
		[CONVERSION_SIGNED] = NUMBER_SIGNED,   [CONVERSION_UNSIGNED] = NUMBER_UNSIGNED,
		[CONVERSION_HEX] = NUMBER_HEX,         [CONVERSION_OCTAL] = NUMBER_OCTAL,
		[CONVERSION_FLOAT] = NUMBER_FLOAT,     [CONVERSION_CHAR] = NUMBER_CHAR,
		[CONVERSION_POINTER] = NUMBER_POINTER,
	};
	int64_t precision = conversion->precision;

	if (conversion->takes_width)
		vararg_walk(args, NUMBER_SIGNED, 4);
	if (conversion->takes_precision)
		precision = vararg_walk(args, NUMBER_SIGNED, 4);
	if (conversion->kind == CONVERSION_STRING)
		vararg_walk_string(args, precision);
	else if (conversion->kind > CONVERSION_NO_ARGUMENT)
		vararg_walk(args, formats[conversion->kind], conversion->size);
}

void walk_varargs(struct walk *walk, const struct type *type)
{
	int64_t given[CALLBACK_ARGUMENTS_MAX] = { 0 };

	if (!type->expr) {
		emit_glue(walk, "...");
		if (!walk->sink->glue)
			emit_value(walk, &(struct value){ .kind = VALUE_UNKNOWN });
		return;
	}
	walk_evaluate_list(walk, type->expr, given);

	struct view text = captured_string(walk->captured, AT_ENTRY, given[0], FORMAT_SIZE_MAX);
	struct format format = { text.bytes, text.bytes + text.size,
				 abi_word_size(walk->call->abi) };
	struct conversion conversion = { .kind = CONVERSION_NO_ARGUMENT };
	struct varargs args = { .walk = walk };

	memcpy(args.used, given + 1, sizeof args.used);
	emit_open(walk, GROUP_VARARGS);
	while (conversion.kind != CONVERSION_UNKNOWN && format_next(&format, &conversion))
		conversion_walk(&args, &conversion);
	if (conversion.kind == CONVERSION_UNKNOWN || text.error || text.size == FORMAT_SIZE_MAX)
		emit_more(walk, NULL);
	emit_close(walk, GROUP_VARARGS);
}
