/* Fields, and the structs that they make up. */
#include <string.h>

#include "core/desc/parser.h"

static const struct {
	const char *word;
	enum field_trait trait;
} field_words[] = {
	{ "verbose", FIELD_VERBOSE }, { "hidden", FIELD_HIDDEN }, { "inline", FIELD_INLINE },
	{ "named", FIELD_NAMED },     { "bare", FIELD_BARE },     { "optional", FIELD_OPTIONAL },
};

static uint32_t parse_bounded(struct parser *parser, int64_t least, int64_t most)
{
	const struct token *start = parser->token;
	int64_t value = parse_constant(parser);

	if (value < least || value > most)
		parser_fail(parser, start, "this is out of range; use a number from %d to %d",
			    (int)least, (int)most);
	return value;
}

static uint32_t parse_pieces(struct parser *parser, uint32_t size_so_far)
{
	if (!parser_next_item(parser, "}"))
		return 0;

	uint32_t value = parse_expr(parser);

	parser_expect(parser, ":");

	uint32_t size = parse_bounded(parser, 1, MIN(8, PIECES_SIZE_MAX - size_so_far));

	return expr_new(parser, EXPR_LIST, value, parse_pieces(parser, size_so_far + size), size);
}

static bool parse_field_option(struct parser *parser, struct field *field)
{
	for (size_t i = 0; i < ARRAY_LENGTH(field_words); i++) {
		if (parser_accept_option(parser, field_words[i].word)) {
			field->traits |= field_words[i].trait;
			return true;
		}
	}
	if (parser_accept_option(parser, "if")) {
		field->condition = parse_expr(parser);
	} else if (parser_accept(parser, "@")) {
		field->site = SITE_ADDRESS;
		field->location = parse_expr(parser);
	} else if (parser_accept(parser, "=")) {
		field->site = parser_accept(parser, "{") ? SITE_PIECES : SITE_VALUE;
		field->location =
			field->site == SITE_PIECES ? parse_pieces(parser, 0) : parse_expr(parser);
	} else {
		return false;
	}
	return true;
}

void parse_field_options(struct parser *parser, struct field *field)
{
	while (parse_field_option(parser, field))
		;
}

struct field parse_field(struct parser *parser)
{
	const struct token *name = parser_name(parser);
	struct field field = { .name = tables_add_text(parser->tables, name->text) };

	if (!parser_accept(parser, ":"))
		parser_fail(parser, name, "'%s' has no type; write each field as 'name: type'",
			    name->text);
	if (strcmp(name->text, "_") == 0)
		field.traits = FIELD_HIDDEN;
	field.type = parse_type(parser);
	if (parser_at(parser, "*"))
		parser_fail(parser, parser->token,
			    "a pointer is written cstr, ptr, 'in T' or 'out T'");
	parse_field_options(parser, &field);
	return field;
}

struct struct_options {
	uint32_t size, align, min_size;
	bool is_packed;
};

static struct struct_options parse_struct_options(struct parser *parser, struct type *type)
{
	struct struct_options options = { 0 };

	while (!parser_accept(parser, "{")) {
		if (parser_accept(parser, "size"))
			options.size = parse_bounded(parser, 0, TYPE_SIZE_MAX);
		else if (parser_accept(parser, "align"))
			options.align = parse_bounded(parser, 1, 4096);
		else if (parser_accept(parser, "min"))
			options.min_size = parse_bounded(parser, 1, TYPE_SIZE_MAX);
		else if (parser_accept(parser, "length"))
			type->expr = parse_expr(parser);
		else if (parser_accept(parser, "packed"))
			options.is_packed = true;
		else if (parser_accept(parser, "bare"))
			type->traits |= TRAIT_BARE;
		else
			parser_expected(parser, "'{'");
	}
	return options;
}

/* Gives `field` its offset, at `next` unless it names one. Returns where the next field goes. */
static uint32_t struct_place(struct parser *parser, struct type *type, struct field *field,
			     uint32_t next, bool is_packed)
{
	const struct type *member = tables_type(parser->tables, field->type);
	const struct expr *given = tables_expr(parser->tables, field->location);
	uint64_t offset = is_packed ? next : align_up(next, member->align);

	type->depth = MAX(type->depth, member->depth + 1);
	if (field->site == SITE_VALUE || field->site == SITE_PIECES)
		return next;
	if (field->site == SITE_ADDRESS)
		offset = given->op == EXPR_CONSTANT ? (uint64_t)given->value : UINT64_MAX;
	if (offset > TYPE_SIZE_MAX)
		parser_fail(parser, parser->token - 1,
			    "this offset is out of range; use a constant under 16 MiB");
	field->site = SITE_OFFSET;
	field->location = offset;
	type->size = MAX(type->size, offset + member->size);
	type->align = MAX(type->align, is_packed ? 1 : member->align);
	type->traits |= member->traits & (TRAIT_FLEXIBLE | TRAIT_IN_MEMORY);
	if (offset != align_up(offset, member->align))
		type->traits |= TRAIT_IN_MEMORY;
	if (offset < 16) {
		type->integer_bytes |= member->integer_bytes << offset;
		type->float_bytes |= member->float_bytes << offset;
	}
	return offset + member->size;
}

void parse_struct(struct parser *parser)
{
	const struct token *name = parser_name(parser);
	struct type type = { .kind = TYPE_STRUCT, .align = 1 };
	struct struct_options options = parse_struct_options(parser, &type);

	for (uint32_t next = 0; parser_next_item(parser, "}");) {
		struct field field = parse_field(parser);

		next = struct_place(parser, &type, &field, next, options.is_packed);
		VEC_PUSH(&parser->fields, field);
	}
	exprs_bind(parser);
	if (options.align)
		type.align = options.align;
	if (options.size)
		type.size = options.size;
	else if (!(type.traits & TRAIT_FLEXIBLE))
		type.size = align_up(type.size, type.align);
	type.min_size = options.min_size ? options.min_size : type.size;
	type.count = parser->fields.count;
	type.first = tables_add_fields(parser->tables, parser->fields.items, type.count);
	parser_declare(parser, OWNER_TYPES, name, type_new(parser, type));
}
