/* Enums and flags: numbers that have names. */
#include "core/desc/parser.h"

enum { FLAGS_MAX = 256 };

/* `: TYPE "HINT"` */
static struct type parse_head(struct parser *parser, enum type_kind kind)
{
	parser_expect(parser, ":");

	const struct token *start = parser->token;
	struct type type = type_around(parser, kind, parse_type(parser));

	if (!(type.traits & TRAIT_SCALAR) || type.float_bytes)
		parser_fail(parser, start, "only integers can have names; use a type such as int");
	if (parser->token->kind == TOKEN_STRING)
		type.text = parser_string(parser);
	return type;
}

static bool member_has_value(struct parser *parser)
{
	return parser_accept(parser, "=") ||
	       !(parser->token->starts_line || parser_at(parser, ";") || parser_at(parser, ",") ||
		 parser_at(parser, "}"));
}

/* Returns the index of the name's text. */
static uint32_t member_declare(struct parser *parser, const struct token *name, int64_t value)
{
	parser_declare(parser, OWNER_CONSTANTS, name, value);
	return tables_find_name(parser->tables, OWNER_CONSTANTS, name->text)->key;
}

static void parse_enum_members(struct parser *parser, struct type type)
{
	parser_expect(parser, "{");
	for (uint64_t value = 0; parser_next_item(parser, "}"); value++) {
		const struct token *name = parser_name(parser);

		if (member_has_value(parser))
			value = parse_constant(parser);

		uint32_t text = member_declare(parser, name, value);
		uint64_t key = number_narrow(value, type.size, type.traits & TRAIT_SIGNED);

		/* Of two names for one value, the first is shown. */
		if (!tables_find(parser->tables, type.owner, key))
			tables_add_entry(parser->tables, type.owner, key, text);
	}
	exprs_bind(parser);
}

void parse_enum(struct parser *parser)
{
	const struct token *name = parser_name(parser);
	struct type type;

	if (parser_accept(parser, "+=")) {
		parser_need_built_in(parser, parser->token - 1);
		type = *tables_type(parser->tables, parser_lookup(parser, OWNER_TYPES, name));
		if (type.kind != TYPE_ENUM)
			parser_fail(parser, name, "'%s' is no enum; name one", name->text);
		parse_enum_members(parser, type);
		return;
	}
	type = parse_head(parser, TYPE_ENUM);
	type.owner = owner_new(parser);
	parse_enum_members(parser, type);
	parser_declare(parser, OWNER_TYPES, name, type_new(parser, type));
}

static struct field parse_flag(struct parser *parser)
{
	struct field flag = { .traits = parser_at(parser, "optional") ? FIELD_OPTIONAL : 0 };

	if (parser_accept(parser, "rest"))
		return flag;
	if (parser_accept(parser, "field") || parser_accept(parser, "optional")) {
		flag.location = expr_constant(parser, parse_constant(parser));
		flag.type = parse_type(parser);
		return flag;
	}

	const struct token *name = parser_name(parser);
	int64_t mask = member_has_value(parser) ? parse_constant(parser)
						: parser_lookup(parser, OWNER_CONSTANTS, name);

	flag.name = member_declare(parser, name, mask);
	flag.location = expr_constant(parser, mask);
	return flag;
}

static void parse_included_flags(struct parser *parser)
{
	const struct token *name = parser_name(parser);
	const struct type *type =
		tables_type(parser->tables, parser_lookup(parser, OWNER_TYPES, name));

	if (type->kind != TYPE_FLAGS || parser->fields.count + type->count > FLAGS_MAX)
		parser_fail(parser, name, "'%s' can't be included; name flags, %d in all at most",
			    name->text, FLAGS_MAX);
	for (uint32_t i = 0; i < type->count; i++)
		VEC_PUSH(&parser->fields, tables_fields(parser->tables, type)[i]);
}

void parse_flags(struct parser *parser)
{
	const struct token *name = parser_name(parser);
	struct type type = parse_head(parser, TYPE_FLAGS);

	parser_expect(parser, "{");
	while (parser_next_item(parser, "}")) {
		if (parser_accept(parser, "include")) {
			parse_included_flags(parser);
			continue;
		}

		struct field flag = parse_flag(parser);

		VEC_PUSH(&parser->fields, flag);
	}
	VEC_FOR_EACH (flag, &parser->fields)
		type.depth = MAX(type.depth, tables_type(parser->tables, flag->type)->depth + 1);
	type.count = parser->fields.count;
	type.first = tables_add_fields(parser->tables, parser->fields.items, type.count);
	parser->fields.count = 0; /* Flags are not fields that an expression can name. */
	exprs_bind(parser);
	parser_declare(parser, OWNER_TYPES, name, type_new(parser, type));
}
