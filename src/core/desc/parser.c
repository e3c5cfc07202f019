/* The parser's view of tokens and names, and its loop over declarations. */
#include "core/desc/parser.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/suggest.h"

enum { NESTING_MAX = 64, FIELDS_MAX = 4096, TABLES_SIZE_MAX = 512 << 20 };

void parser_fail(struct parser *parser, const struct token *at, const char *format, ...)
{
	char message[512];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof message, format, args);
	va_end(args);
	parser->parsed.error = xasprintf("%s:%u:%u: %s", parser->source->name, at->line, at->column,
					 at->kind == TOKEN_BAD ? at->text : message);
	longjmp(parser->failure, 1);
}

void parser_expected(struct parser *parser, const char *what)
{
	if (parser->token->kind == TOKEN_END)
		parser_fail(parser, parser->token, "expected %s before the end", what);
	parser_fail(parser, parser->token, "expected %s, not '%s'", what, parser->token->text);
}

static bool token_is(const struct token *token, const char *text)
{
	return (token->kind == TOKEN_WORD || token->kind == TOKEN_MARK) &&
	       token->text[0] == text[0] && strcmp(token->text, text) == 0;
}

bool parser_at(const struct parser *parser, const char *text)
{
	return token_is(parser->token, text);
}

bool parser_accept(struct parser *parser, const char *text)
{
	if (!parser_at(parser, text))
		return false;
	parser->token++;
	return true;
}

void parser_expect(struct parser *parser, const char *text)
{
	char quoted[16];

	if (parser_accept(parser, text))
		return;
	snprintf(quoted, sizeof quoted, "'%s'", text);
	parser_expected(parser, quoted);
}

bool parser_accept_option(struct parser *parser, const char *word)
{
	return !token_is(parser->token + 1, ":") && parser_accept(parser, word);
}

const struct token *parser_name(struct parser *parser)
{
	if (parser->token->kind != TOKEN_WORD && parser->token->kind != TOKEN_STRING)
		parser_expected(parser, "a name");
	return parser->token++;
}

uint32_t parser_string(struct parser *parser)
{
	if (parser->token->kind != TOKEN_STRING)
		parser_expected(parser, "text in quotes");
	return tables_add_text(parser->tables, parser->token++->text);
}

/* A mark names an ABI, or a kind of them. Returns those as bits. */
static unsigned parse_abi_mark(struct parser *parser)
{
	if (parser_accept(parser, "x86"))
		return 1 << ABI_X86_64 | 1 << ABI_I386;
	if (parser_accept(parser, "lp64"))
		return 1 << ABI_X86_64 | 1 << ABI_AARCH64;
	for (enum abi abi = 0; abi < ABI_COUNT; abi++)
		if (parser_accept(parser, abi_name(abi)))
			return 1 << abi;
	parser_expected(parser, "x86_64, i386, aarch64, x86 or lp64");
}

/* Takes an `[abi]` if there is one. False if it names another ABI. */
static bool parser_abi_applies(struct parser *parser)
{
	if (!parser_accept(parser, "["))
		return true;

	unsigned abis = parse_abi_mark(parser);

	parser_expect(parser, "]");
	return abis >> parser->tables->abi & 1;
}

static bool parser_at_one_of(const struct parser *parser, const char *marks)
{
	return parser->token->kind == TOKEN_MARK && strchr(marks, parser->token->text[0]);
}

/* Moves past one token, or past a whole bracketed group. */
static void parser_skip(struct parser *parser)
{
	int depth = 0;

	do {
		if (parser->token->kind == TOKEN_END ||
		    (parser->token->kind == TOKEN_BAD && parser->token[1].kind == TOKEN_END))
			parser_expected(parser, "a closing bracket");
		depth += parser_at_one_of(parser, "([{") - parser_at_one_of(parser, ")]}");
		parser->token++;
	} while (depth > 0);
}

bool parser_next_item(struct parser *parser, const char *closer)
{
	for (;;) {
		while (parser_at_one_of(parser, ",;"))
			parser->token++;
		if (parser->token->kind == TOKEN_END || parser_at(parser, closer)) {
			parser_expect(parser, closer);
			return false;
		}
		if (parser->fields.count > FIELDS_MAX)
			parser_fail(parser, parser->token,
				    "there are over %d members here; split it", FIELDS_MAX);
		if (parser_abi_applies(parser))
			return true;
		do
			parser_skip(parser);
		while (!parser->token->starts_line && !parser_at_one_of(parser, ",;)}"));
	}
}

void parser_descend(struct parser *parser)
{
	if (++parser->nesting > NESTING_MAX)
		parser_fail(parser, parser->token, "this is nested too deeply; simplify it");
}

void parser_need_built_in(struct parser *parser, const struct token *at)
{
	if (!parser->source->use)
		parser_fail(parser, at, "only built-in descriptions can use '%s'; remove it",
			    at->text);
}

static const char *owner_noun(enum owner owner)
{
	static const char *const nouns[] = { "type", "constant", "function", "call" };

	return nouns[owner];
}

int64_t parser_lookup(struct parser *parser, enum owner owner, const struct token *name)
{
	const struct tables *tables = parser->tables;
	const struct entry *found = tables_find_name(tables, owner, name->text);

	if (found)
		return found->value;

	struct suggestion hint = { .wanted = name->text };

	for (uint32_t i = 1; i < tables->entries.count; i++)
		if (tables->entries.items[i].owner == owner)
			suggestion_offer(&hint, tables_text(tables, tables->entries.items[i].key));
	parser_fail(parser, name, "unknown %s '%s'; %s", owner_noun(owner), name->text,
		    suggestion_or(&hint, "declare it before this line"));
}

void parser_declare(struct parser *parser, enum owner owner, const struct token *name,
		    int64_t value)
{
	const struct entry *former = tables_find_name(parser->tables, owner, name->text);

	if (former && former->value == value)
		return;
	if (former && parser->source->use)
		parser_fail(parser, name,
			    "the %s '%s' is already declared; use that, or rename this",
			    owner_noun(owner), name->text);
	tables_add_entry(parser->tables, owner, tables_add_text(parser->tables, name->text), value);
}

static void declaration_skip(struct parser *parser)
{
	/* The lines that continue a declaration are indented, or close a bracket. */
	do
		parser_skip(parser);
	while (parser->token->kind != TOKEN_END && parser->token->column != 1);
}

static void parse_use(struct parser *parser)
{
	parser_need_built_in(parser, parser->token - 1);

	const struct token *name = parser_name(parser);

	if (!parser->source->use(parser->tables, name->text))
		parser_fail(parser, name, "there is no %s.desc; name a file of syscalls/",
			    name->text);
}

static void parse_alias(struct parser *parser, enum owner owner)
{
	const struct token *name = parser_name(parser);

	parser_expect(parser, "=");

	int64_t value = owner == OWNER_TYPES ? parse_type(parser) : parse_constant(parser);

	exprs_bind(parser);
	parser_declare(parser, owner, name, value);
}

/* False if it is not for this ABI. */
static bool parse_declaration(struct parser *parser)
{
	if (!parser_abi_applies(parser))
		return false;
	if (parser_accept(parser, "call"))
		return parse_call(parser);
	if (parser_accept(parser, "case"))
		return parse_case(parser);
	if (parser_accept(parser, "func"))
		parse_func(parser);
	else if (parser_accept(parser, "struct"))
		parse_struct(parser);
	else if (parser_accept(parser, "enum"))
		parse_enum(parser);
	else if (parser_accept(parser, "flags"))
		parse_flags(parser);
	else if (parser_accept(parser, "type"))
		parse_alias(parser, OWNER_TYPES);
	else if (parser_accept(parser, "const"))
		parse_alias(parser, OWNER_CONSTANTS);
	else if (parser_accept(parser, "use"))
		parse_use(parser);
	else if (!parser_accept(parser, ";"))
		parser_expected(parser, "struct, enum, flags, type, const or "
					"'func NAME(ARGUMENT: TYPE, ...) -> TYPE'");
	return true;
}

static size_t tables_size(const struct tables *tables)
{
	return tables->types.count * sizeof(struct type) +
	       tables->fields.count * sizeof(struct field) +
	       tables->exprs.count * sizeof(struct expr) +
	       tables->entries.count * sizeof(struct entry) + tables->texts.count;
}

static void parser_run(struct parser *parser)
{
	if (setjmp(parser->failure))
		return;
	while (parser->token->kind != TOKEN_END) {
		const struct token *start = parser->token;

		if (tables_size(parser->tables) > TABLES_SIZE_MAX)
			parser_fail(
				parser, start,
				"descriptions take up over %d MiB in all; trace fewer functions",
				TABLES_SIZE_MAX >> 20);
		parser->fields.count = 0;
		parser->first_expr = parser->tables->exprs.count;
		if (!parse_declaration(parser)) {
			parser->token = start;
			declaration_skip(parser);
		}
	}
}

struct parsed source_parse(struct tables *tables, const struct source *source)
{
	struct parser parser = { .tables = tables, .source = source };

	tokens_read(&parser.tokens, source->text, source->size);
	parser.token = parser.tokens.list.items;
	parser_run(&parser);
	tokens_free(&parser.tokens);
	free(parser.fields.items);
	return parser.parsed;
}
