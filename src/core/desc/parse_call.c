/*
 * Signatures: of system calls, of their cases, and of functions.
 *
 * A case is a whole signature, which starts with a copy of the arguments that it shares. Names and
 * labels come before what they stand for, so they are read twice: to get past them, then to
 * declare.
 */
#include <stdio.h>

#include "core/desc/parser.h"
#include "core/desc/syscalls.h"

enum { SIGNATURE_FIELDS_MAX = 250 };

static void signature_add(struct parser *parser, struct field field)
{
	if (parser->fields.count == SIGNATURE_FIELDS_MAX)
		parser_fail(parser, parser->token, "too many arguments; end the list with '...'");
	VEC_PUSH(&parser->fields, field);
}

static void parse_varargs(struct parser *parser)
{
	struct type type = { .kind = TYPE_PRINTF };

	if (parser_accept(parser, "printf")) {
		parser_expect(parser, "(");
		type.expr = parse_expr(parser);
		parser_expect(parser, ")");
	}
	signature_add(parser, (struct field){ .name = tables_add_text(parser->tables, "varargs"),
					      .type = type_new(parser, type),
					      .traits = FIELD_BARE });
	if (!parser_at(parser, ")"))
		parser_expected(parser, "')' after the variadic arguments");
}

static void parse_argument(struct parser *parser)
{
	struct field field = parse_field(parser);
	char name[128];

	signature_add(parser, field);
	if (!parser_accept(parser, "=>"))
		return;
	snprintf(name, sizeof name, "%s_after", tables_text(parser->tables, field.name));
	field.name = tables_add_text(parser->tables, name);
	field.traits = FIELD_AFTER;
	field.type = parse_type(parser);
	parse_field_options(parser, &field);
	signature_add(parser, field);
}

static void parse_arguments(struct parser *parser, struct type *signature)
{
	bool is_function = signature->traits & TRAIT_FUNCTION;

	parser_expect(parser, "(");
	while (parser_next_item(parser, ")")) {
		if (is_function && parser_accept(parser, "...")) {
			parse_varargs(parser);
		} else if (!is_function && parser_accept_option(parser, "cases")) {
			signature->expr = parse_parenthesized(parser);
			signature->shared = parser->fields.count;
			signature->owner = owner_new(parser);
		} else {
			parse_argument(parser);
		}
	}
	signature->count = parser->fields.count;
}

static void parse_result(struct parser *parser, uint32_t usual)
{
	struct field result = { .type = usual };

	if (parser_accept(parser, "->")) {
		result.type = parse_type(parser);
		parser->in_result = true;
		parse_field_options(parser, &result);
		parser->in_result = false;
	}
	signature_add(parser, result);
}

static uint32_t signature_finish(struct parser *parser, struct type signature)
{
	const struct field *fields = parser->fields.items;

	exprs_bind(parser);
	for (; signature.at_entry < signature.count; signature.at_entry++) {
		const struct field *field = &fields[signature.at_entry];

		if ((field->traits & FIELD_AFTER) ||
		    (tables_type(parser->tables, field->type)->traits & TRAIT_OUTPUT))
			break;
	}
	signature.kind = TYPE_SIGNATURE;
	signature.traits |= parser->source->use ? TRAIT_BUILT_IN : 0;
	signature.first = tables_add_fields(parser->tables, fields, parser->fields.count);
	return type_new(parser, signature);
}

static uint32_t parse_syscall_signature(struct parser *parser, uint32_t usual_result)
{
	const struct token *start = parser->token;
	struct type signature = { 0 };

	parse_arguments(parser, &signature);
	if (parser_accept(parser, "indirect"))
		signature.traits |= TRAIT_INDIRECT;
	parse_result(parser, usual_result);
	for (; parser_accept(parser, "note"); signature.notes++)
		signature_add(parser, parse_field(parser));
	convention_place_syscall(parser, start, signature.count);
	return signature_finish(parser, signature);
}

bool parse_call(struct parser *parser)
{
	struct tables *tables = parser->tables;
	const struct token *first = parser->token, *last;
	bool applies = false;

	parser_need_built_in(parser, first - 1);
	do {
		last = parser_name(parser);
		if (!syscall_exists(last->text))
			parser_fail(parser, last, "unknown call '%s'; add it to numbers.tbl",
				    last->text);
		applies |= syscall_number(tables->abi, last->text) >= 0;
	} while (parser_accept(parser, ","));
	if (!applies)
		return false;

	uint32_t signature = parse_syscall_signature(parser, tables_find_built_in(tables, "ulong"));

	for (const struct token *name = first; name <= last; name += 2) {
		int number = syscall_number(tables->abi, name->text);

		parser_declare(parser, OWNER_CALLS, name, signature);
		if (number >= 0)
			tables_add_entry(tables, OWNER_SYSCALLS, number, signature);
	}
	return true;
}

/* Follows `A/B/` from `parent`, and stops before the last labels. */
static struct type parse_case_path(struct parser *parser, struct type parent)
{
	for (;;) {
		const struct token *start = parser->token;

		if (!parent.owner)
			parser_fail(parser, start, "there are no cases here; add 'cases(...)'");

		const struct entry *step =
			tables_find(parser->tables, parent.owner, parse_label(parser));

		if (!parser_accept(parser, "/")) {
			parser->token = start;
			return parent;
		}
		if (!step)
			parser_fail(parser, start, "there is no such case; declare it first");
		parent = *tables_type(parser->tables, step->value);
	}
}

static void parse_call_case(struct parser *parser, struct type parent)
{
	const struct token *labels = parser->token;

	do
		parse_label(parser);
	while (parser_accept(parser, ","));
	for (uint32_t i = 0; i < parent.shared; i++)
		signature_add(parser, tables_fields(parser->tables, &parent)[i]);

	uint32_t signature =
		parse_syscall_signature(parser, signature_result(parser->tables, &parent)->type);
	const struct token *end = parser->token;

	parser->token = labels;
	do {
		const struct token *start = parser->token;
		int64_t label = parse_label(parser);

		if (tables_find(parser->tables, parent.owner, label))
			parser_fail(parser, start, "this case is already declared; keep one");
		tables_add_entry(parser->tables, parent.owner, label, signature);
	} while (parser_accept(parser, ","));
	parser->token = end;
}

bool parse_case(struct parser *parser)
{
	parser_need_built_in(parser, parser->token - 1);

	const struct token *name = parser_name(parser);

	if (!tables_find_name(parser->tables, OWNER_CALLS, name->text) &&
	    syscall_exists(name->text) && syscall_number(parser->tables->abi, name->text) < 0)
		return false;

	struct type parent = *tables_type(parser->tables, parser_lookup(parser, OWNER_CALLS, name));

	if (parent.kind == TYPE_SWITCH) {
		parse_arm(parser, parent.owner);
		exprs_bind(parser);
	} else {
		parse_call_case(parser, parse_case_path(parser, parent));
	}
	return true;
}

static uint32_t parse_failure(struct parser *parser)
{
	uint32_t expr = parse_expr(parser);
	const struct expr *given = tables_expr(parser->tables, expr);
	const struct field *result = &parser->fields.items[parser->fields.count - 1];
	const struct type *type = tables_type(parser->tables, result->type);

	if (given->op != EXPR_CONSTANT)
		return expr;
	expr = expr_constant(parser,
			     number_narrow(given->value, type->size, type->traits & TRAIT_SIGNED));
	return expr_new(parser, EXPR_EQUAL, expr_new(parser, EXPR_RET, 0, 0, 0), expr, 0);
}

void parse_func(struct parser *parser)
{
	struct type signature = { .traits = TRAIT_FUNCTION };
	const struct token *first = parser->token, *last;

	do
		last = parser_name(parser);
	while (parser_accept(parser, ","));
	parse_arguments(parser, &signature);
	parse_result(parser, 0);
	if (parser_accept(parser, "fails"))
		signature.expr = parse_failure(parser);
	convention_place_function(parser, signature.count);
	parser->parsed.last_function = signature_finish(parser, signature);
	for (const struct token *name = first; name <= last; name += 2)
		parser_declare(parser, OWNER_FUNCTIONS, name, parser->parsed.last_function);
}
