/* Types as they are written after a colon. Each gets its layout as it is made. */
#include <string.h>

#include "core/desc/parser.h"

enum { TYPE_DEPTH_MAX = 40, CALLBACK_READS_MAX = 8 };

static struct type type_at(const struct parser *parser, uint32_t index)
{
	return *tables_type(parser->tables, index);
}

/* A switch and a signature's cases may get more arms later. */
static bool type_has_callback(const struct parser *parser, const struct type *type)
{
	bool is_signature = type->kind == TYPE_SIGNATURE;
	uint32_t count = type->count + (is_signature ? 1 + type->notes : 0);
	uint32_t traits = type_at(parser, type->inner).traits;

	for (uint32_t i = 0; i < count; i++)
		traits |= type_at(parser, tables_fields(parser->tables, type)[i].type).traits;
	return (traits & TRAIT_HAS_CALLBACK) || type->kind == TYPE_CALLBACK ||
	       type->kind == TYPE_SWITCH || (is_signature && type->owner);
}

uint32_t type_new(struct parser *parser, struct type type)
{
	if (type.depth > TYPE_DEPTH_MAX)
		parser_fail(parser, parser->token - 1, "this type is nested too deeply; use 'ptr'");
	if (type_has_callback(parser, &type))
		type.traits |= TRAIT_HAS_CALLBACK;
	return tables_add_type(parser->tables, &type);
}

struct type type_around(struct parser *parser, enum type_kind kind, uint32_t inner)
{
	struct type from = type_at(parser, inner);

	return (struct type){ .kind = kind,
			      .traits = from.traits & ~(TRAIT_IMPLIED | TRAIT_BARE),
			      .size = from.size,
			      .align = from.align,
			      .min_size = from.min_size,
			      .inner = inner,
			      .integer_bytes = from.integer_bytes,
			      .float_bytes = from.float_bytes,
			      .depth = from.depth + 1 };
}

uint32_t owner_new(struct parser *parser)
{
	return OWNER_FIRST_TYPE + tables_add_type(parser->tables, &(struct type){ 0 });
}

uint32_t parse_parenthesized(struct parser *parser)
{
	parser_expect(parser, "(");

	uint32_t expr = parse_expr(parser);

	parser_expect(parser, ")");
	return expr;
}

static uint32_t parse_pointer(struct parser *parser, enum direction direction)
{
	const struct token *word = parser->token - 1;
	uint32_t word_size = abi_word_size(parser->tables->abi), condition = 0;

	/* With a space before it, the parenthesis groups a type. */
	if (direction == DIRECTION_OUT && parser_at(parser, "(") &&
	    parser->token->column == word->column + strlen(word->text))
		condition = parse_parenthesized(parser);

	uint32_t target = parse_type(parser);

	if (type_at(parser, target).traits & TRAIT_IMPLIED)
		target = type_at(parser, target).inner;
	return type_new(parser,
			(struct type){ .kind = TYPE_POINTER,
				       .format = direction,
				       .traits = TRAIT_SCALAR |
						 (direction == DIRECTION_IN ? 0 : TRAIT_OUTPUT),
				       .size = word_size,
				       .align = word_size,
				       .min_size = word_size,
				       .inner = target,
				       .expr = condition,
				       .integer_bytes = (1 << word_size) - 1,
				       .depth = type_at(parser, target).depth + 1 });
}

/* Reads `EXPR]` or `]` into an array or data, whose size so far is that of one element. */
static uint32_t parse_count(struct parser *parser, struct type type)
{
	const struct token *start = parser->token;
	uint32_t element_size = type.size;

	type.expr = parser_at(parser, "]") ? 0 : parse_expr(parser);
	parser_expect(parser, "]");

	const struct expr *count = tables_expr(parser->tables, type.expr);

	type.traits &= TRAIT_IN_MEMORY;
	type.size = type.min_size = 0;
	if (!type.expr || count->op != EXPR_CONSTANT) {
		type.traits |= TRAIT_FLEXIBLE;
		type.integer_bytes = type.float_bytes = 0;
		return type_new(parser, type);
	}
	if ((uint64_t)count->value > TYPE_SIZE_MAX / MAX(element_size, 1))
		parser_fail(parser, start, "this count is out of range; keep arrays under 16 MiB");
	type.size = type.min_size = element_size * count->value;
	for (uint32_t done = element_size; done < MIN(type.size, 16); done += element_size) {
		type.integer_bytes |= type.integer_bytes << element_size;
		type.float_bytes |= type.float_bytes << element_size;
	}
	return type_new(parser, type);
}

uint32_t parse_arm(struct parser *parser, uint32_t owner)
{
	const struct token *labels = parser->token;

	do
		parse_label(parser);
	while (parser_accept(parser, ","));
	parser_expect(parser, ":");

	uint32_t type = parse_type(parser);
	const struct token *end = parser->token;

	parser->token = labels;
	do
		tables_add_entry(parser->tables, owner, parse_label(parser), type);
	while (parser_accept(parser, ","));
	parser->token = end;
	return type;
}

/* It is laid out as its default is. */
static uint32_t parse_switch(struct parser *parser)
{
	const struct token *name = parser_at(parser, "(") ? NULL : parser_name(parser);
	uint32_t selector = parse_parenthesized(parser), owner = owner_new(parser);
	uint32_t fallback = 0, traits = 0, depth = 0;

	parser_expect(parser, "{");
	while (parser_next_item(parser, "}")) {
		uint32_t arm;

		if (parser_accept(parser, "default")) {
			parser_expect(parser, ":");
			arm = fallback = parse_type(parser);
		} else {
			arm = parse_arm(parser, owner);
		}
		traits |= type_at(parser, arm).traits & TRAIT_OUTPUT;
		depth = MAX(depth, type_at(parser, arm).depth);
	}

	struct type type = type_around(parser, TYPE_SWITCH, fallback);

	type.traits |= traits | TRAIT_FLEXIBLE;
	type.expr = selector;
	type.owner = owner;
	type.depth = depth + 1;

	uint32_t index = type_new(parser, type);

	/* Its selector belongs to this declaration, so the name serves `case` and nothing else. */
	if (name)
		parser_declare(parser, OWNER_CALLS, name, index);
	return index;
}

static uint32_t parse_base(struct parser *parser)
{
	static const char *const data_names[] = { "bytes",     "blob",   "chars",   "text",
						  "pathchars", "memory", "fd_bits", "string_list" };
	size_t format_count = parser->in_reads ? ARRAY_LENGTH(data_names) : DATA_MEMORY;

	for (size_t format = 0; format < format_count; format++) {
		if (!parser_at(parser, data_names[format]) ||
		    strcmp(parser->token[1].text, "[") != 0)
			continue;
		parser->token += 2;
		return parse_count(parser, (struct type){ .kind = TYPE_DATA,
							  .format = format,
							  .size = 1,
							  .align = 1,
							  .integer_bytes = 1 });
	}
	if (parser_accept(parser, "switch"))
		return parse_switch(parser);
	if (parser_accept(parser, "(")) {
		uint32_t type = parse_type(parser);

		parser_expect(parser, ")");
		return type;
	}
	if (parser->token->kind != TOKEN_WORD && parser->token->kind != TOKEN_STRING &&
	    !parser_at(parser, "?"))
		parser_expected(parser, "a type");
	return parser_lookup(parser, OWNER_TYPES, parser->token++);
}

static uint32_t type_resize(struct parser *parser, uint32_t index, const struct type *storage)
{
	struct type type = type_at(parser, index);

	if (type.kind != TYPE_NUMBER && type.kind != TYPE_POINTER)
		type.inner = type_resize(parser, type.inner, storage);
	type.size = type.min_size = storage->size;
	type.align = storage->align;
	type.integer_bytes = storage->integer_bytes;
	return type_new(parser, type);
}

static bool type_is_integer(const struct parser *parser, uint32_t index)
{
	const struct type *core = type_core(parser->tables, tables_type(parser->tables, index));

	return (core->traits & TRAIT_SCALAR) && core->kind != TYPE_POINTER && !core->float_bytes;
}

static uint32_t parse_as(struct parser *parser, uint32_t inner)
{
	const struct token *word = parser->token - 1;
	uint32_t index = parse_base(parser);
	struct type storage = type_at(parser, index);

	/* The kernel keeps many a pointer in 64 bits, whatever the ABI. */
	bool is_wide_pointer = type_at(parser, inner).kind == TYPE_POINTER && storage.size == 8;

	if (!(type_is_integer(parser, inner) || is_wide_pointer) || !type_is_integer(parser, index))
		parser_fail(parser, word, "'as' is for integers; put one on each side of it");
	return type_resize(parser, inner, &storage);
}

static uint32_t parse_callback_arguments(struct parser *parser, int count)
{
	if (!parser_next_item(parser, ")"))
		return 0;
	if (count == CALLBACK_ARGUMENTS_MAX)
		parser_expected(parser, "')' after the most arguments that a callback takes");

	uint32_t item = parse_expr(parser);

	return expr_new(parser, EXPR_LIST, item, parse_callback_arguments(parser, count + 1), 0);
}

/*
 * Each is a field with no name, which lies where the callback's value does unless it says
 * otherwise.
 */
static void parse_callback_reads(struct parser *parser, struct type *callback)
{
	struct field reads[CALLBACK_READS_MAX];
	bool was_in_reads = parser->in_reads;

	parser_expect(parser, "(");
	parser->in_reads = true;
	for (; parser_next_item(parser, ")"); callback->count++) {
		if (callback->count == CALLBACK_READS_MAX)
			parser_expected(parser,
					"')' after the most reads that a callback can state");
		reads[callback->count] = (struct field){ .type = parse_type(parser) };
		parse_field_options(parser, &reads[callback->count]);
	}
	parser->in_reads = was_in_reads;
	callback->format = CALLBACK_READS_STATED;
	callback->first = tables_add_fields(parser->tables, reads, callback->count);
}

static uint32_t parse_callback(struct parser *parser, uint32_t inner)
{
	struct type type = type_around(parser, TYPE_CALLBACK, inner);

	parser_need_built_in(parser, parser->token - 1);

	const struct token *name = parser_name(parser);
	const struct entry *known = tables_find_name(parser->tables, OWNER_CALLBACKS, name->text);

	type.owner = known ? known->value : parser->tables->callback_count++;
	parser_declare(parser, OWNER_CALLBACKS, name, type.owner);
	if (parser_accept(parser, "("))
		type.expr = parse_callback_arguments(parser, 0);
	if (parser_accept_option(parser, "reads"))
		parse_callback_reads(parser, &type);
	return type_new(parser, type);
}

static uint32_t parse_wrap(struct parser *parser, uint32_t inner)
{
	struct type type = type_around(parser, TYPE_WRAP, inner);

	type.text = parser_string(parser);
	type.text_after = parser_string(parser);
	return type_new(parser, type);
}

static uint32_t parse_raw(struct parser *parser, uint32_t inner)
{
	struct type type = type_around(parser, TYPE_WRAP, inner);

	parser_need_built_in(parser, parser->token - 1);
	type.owner = parse_base(parser);
	return type_new(parser, type);
}

static uint32_t parse_sized(struct parser *parser, uint32_t inner)
{
	struct type type = type_around(parser, TYPE_SIZED, inner);

	type.expr = parse_parenthesized(parser);
	type.traits |= TRAIT_FLEXIBLE;
	return type_new(parser, type);
}

static uint32_t parse_suffixes(struct parser *parser, uint32_t type)
{
	for (;;) {
		if (!parser->token->starts_line && parser_accept(parser, "["))
			type = parse_count(parser, type_around(parser, TYPE_ARRAY, type));
		else if (parser_accept_option(parser, "as"))
			type = parse_as(parser, type);
		else if (parser_accept_option(parser, "via"))
			type = parse_callback(parser, type);
		else if (parser_accept_option(parser, "wrap"))
			type = parse_wrap(parser, type);
		else if (parser_accept_option(parser, "raw"))
			type = parse_raw(parser, type);
		else if (parser_accept_option(parser, "sized"))
			type = parse_sized(parser, type);
		else
			return type;
	}
}

static uint32_t parse_changing(struct parser *parser, uint8_t format)
{
	struct type type = type_around(parser, TYPE_CHANGING, parse_type(parser));

	type.format = format;
	return type_new(parser, type);
}

uint32_t parse_type(struct parser *parser)
{
	uint32_t type;

	parser_descend(parser);
	if (parser_accept(parser, "in"))
		type = parse_pointer(parser, DIRECTION_IN);
	else if (parser_accept(parser, "out"))
		type = parse_pointer(parser, DIRECTION_OUT);
	else if (parser_accept(parser, "inout"))
		type = parse_pointer(parser, DIRECTION_INOUT);
	else if (parser_accept(parser, "changing"))
		type = parse_changing(parser, 0);
	else if (parser_accept(parser, "given"))
		type = parse_changing(parser, CHANGING_GIVEN);
	else
		type = parse_suffixes(parser, parse_base(parser));
	parser->nesting--;
	return type;
}
