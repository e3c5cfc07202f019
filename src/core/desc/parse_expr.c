/*
 * Expressions, by precedence climbing. Constants fold as they are read. A name that is no constant
 * may be of a field that comes later, so it is bound when its declaration ends.
 */
#include <stdlib.h>
#include <string.h>

#include "core/base/suggest.h"
#include "core/base/text.h"
#include "core/desc/convention.h"
#include "core/desc/parser.h"
#include "event.h"

struct named_op {
	const char *text;
	enum expr_op op;
	int precedence;
};

static const struct named_op operators[] = {
	{ "||", EXPR_OR_ELSE, 1 },  { "&&", EXPR_AND_THEN, 2 }, { "|", EXPR_OR, 3 },
	{ "^", EXPR_XOR, 4 },       { "&", EXPR_AND, 5 },       { "==", EXPR_EQUAL, 6 },
	{ "!=", EXPR_UNEQUAL, 6 },  { "<", EXPR_LESS, 7 },      { "<=", EXPR_AT_MOST, 7 },
	{ ">", EXPR_GREATER, 7 },   { ">=", EXPR_AT_LEAST, 7 }, { "<<", EXPR_LEFT, 8 },
	{ ">>", EXPR_RIGHT, 8 },    { "+", EXPR_ADD, 9 },       { "-", EXPR_SUBTRACT, 9 },
	{ "*", EXPR_MULTIPLY, 10 }, { "/", EXPR_DIVIDE, 10 },   { "%", EXPR_REMAINDER, 10 },
};

static const struct named_op terms[] = {
	{ "ret", EXPR_RET, 0 },        { "failed", EXPR_FAILED, 0 },   { "errno", EXPR_ERRNO, 0 },
	{ "room", EXPR_ROOM, 0 },      { "verbose", EXPR_VERBOSE, 0 }, { "$ip", EXPR_IP, 0 },
	{ "$number", EXPR_NUMBER, 0 },
};

/* By DWARF number. */
static const char *const register_names[ABI_COUNT][CALL_REG_VECTOR] = {
	[ABI_X86_64] = { "rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8", "r9", "r10",
			 "r11", "r12", "r13", "r14", "r15" },
	[ABI_I386] = { "eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi" },
	[ABI_AARCH64] = { "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11",
			  "x12", "x13", "x14" },
};

uint32_t expr_new(struct parser *parser, enum expr_op op, uint32_t a, uint32_t b, int64_t value)
{
	return tables_add_expr(parser->tables, (struct expr){ op, a, b, value });
}

uint32_t expr_constant(struct parser *parser, int64_t value)
{
	return expr_new(parser, EXPR_CONSTANT, 0, 0, value);
}

static uint32_t expr_binary(struct parser *parser, enum expr_op op, uint32_t a, uint32_t b)
{
	const struct expr *left = tables_expr(parser->tables, a);
	const struct expr *right = tables_expr(parser->tables, b);

	if (left->op != EXPR_CONSTANT || right->op != EXPR_CONSTANT)
		return expr_new(parser, op, a, b, 0);
	return expr_constant(parser, expr_apply(op, left->value, right->value));
}

static int64_t token_index(const struct parser *parser, const struct token *token)
{
	return token - parser->tokens.list.items;
}

/* -1 if there is no such register among those that a call holds. */
static int register_number(enum abi abi, const char *name)
{
	const char *digits = name + (starts_with(name, "xmm") ? 3 : name[0] == 'v');
	bool is_vector = digits != name;
	char *rest;
	unsigned long number = strtoul(digits, &rest, 10);

	if (rest != digits && !*rest && is_vector)
		return number < CALL_REGS - CALL_REG_VECTOR ? CALL_REG_VECTOR + (int)number : -1;
	if (rest != digits && !*rest)
		return register_slot(abi, number);
	if (strcmp(name, "sp") == 0)
		return abi_registers(abi)->sp_slot;
	for (int i = 0; i < CALL_REG_VECTOR && register_names[abi][i]; i++)
		if (strcmp(name, register_names[abi][i]) == 0)
			return i;
	return -1;
}

/* Another ABI, and if there is one that has the register, that one. */
static enum abi abi_with_register(enum abi lacking, const char *name)
{
	for (enum abi abi = 0; abi < ABI_COUNT; abi++)
		if (register_number(abi, name) >= 0)
			return abi;
	return lacking == ABI_X86_64 ? ABI_I386 : ABI_X86_64;
}

static uint32_t parse_register(struct parser *parser)
{
	const struct token *name = parser->token++;
	enum abi abi = parser->tables->abi;
	int number = register_number(abi, name->text + 1);
	const int results[CALL_RESULTS] = { 0, conventions[abi].second_result, CALL_REG_VECTOR,
					    CALL_REG_VECTOR + 1 };

	if (number < 0)
		parser_fail(parser, name, "%s has no argument register '%s'; mark the line [%s]",
			    abi_name(abi), name->text,
			    abi_name(abi_with_register(abi, name->text + 1)));
	if (!parser->in_result || (number && number == conventions[abi].result_address))
		return expr_new(parser, EXPR_REGISTER, 0, 0, number);
	for (int i = 0; i < CALL_RESULTS; i++)
		if (results[i] == number)
			return expr_new(parser, EXPR_RESULT, 0, 0, i);
	parser_fail(parser, name, "'%s' is not kept at exit; give the result the type '?'",
		    name->text);
}

static uint32_t parse_ioctl_number(struct parser *parser, const char *macro)
{
	uint64_t direction = (strchr(macro, 'W') ? 1 : 0) | (strchr(macro, 'R') ? 2 : 0);
	uint64_t number = direction << 30 | (uint64_t)parse_constant(parser) << 8;

	parser_expect(parser, ",");
	number |= parse_constant(parser);
	if (direction) {
		parser_expect(parser, ",");
		number |= (uint64_t)parse_constant(parser) << 16;
	}
	return expr_constant(parser, number);
}

/* What stands between the parentheses of `name(...)`. */
static uint32_t parse_operands(struct parser *parser, const struct token *name)
{
	const char *word = name->text;

	if (strcmp(word, "sizeof") == 0) {
		uint32_t type = parse_type(parser);

		return expr_constant(parser, tables_type(parser->tables, type)->size);
	}
	if (strcmp(word, "type") == 0)
		return expr_constant(parser, parse_type(parser));
	if (strcmp(word, "entry") == 0)
		return expr_new(parser, EXPR_ENTRY, parse_expr(parser), 0, 0);
	if (starts_with(word, "_IO"))
		return parse_ioctl_number(parser, word);
	if (strcmp(word, "min") != 0 && strcmp(word, "max") != 0 && strcmp(word, "readable") != 0)
		parser_fail(parser, name,
			    "unknown operator '%s'; use min, max, sizeof, entry or readable", word);

	uint32_t a = parse_expr(parser);

	parser_expect(parser, ",");
	if (strcmp(word, "readable") == 0)
		return expr_new(parser, EXPR_READABLE, a, parse_expr(parser), 0);
	return expr_binary(parser, word[1] == 'i' ? EXPR_MIN : EXPR_MAX, a, parse_expr(parser));
}

static uint32_t parse_named(struct parser *parser)
{
	const struct token *name = parser_name(parser);
	const struct entry *constant =
		tables_find_name(parser->tables, OWNER_CONSTANTS, name->text);

	if (constant)
		return expr_constant(parser, constant->value);

	/* With a space before it, the parenthesis opens the arguments of a case. */
	if (parser->token->column == name->column + strlen(name->text) &&
	    parser_accept(parser, "(")) {
		uint32_t expr = parse_operands(parser, name);

		parser_expect(parser, ")");
		return expr;
	}

	uint32_t field = expr_new(parser, EXPR_NAME, 0, 0, token_index(parser, name));

	if (!parser_accept(parser, "."))
		return field;
	return expr_new(parser, EXPR_MEMBER, field, 0, token_index(parser, parser_name(parser)));
}

static uint32_t parse_primary(struct parser *parser)
{
	if (parser->token->kind == TOKEN_NUMBER)
		return expr_constant(parser, parser->token++->number);
	for (size_t i = 0; i < ARRAY_LENGTH(terms); i++)
		if (parser_accept(parser, terms[i].text))
			return expr_new(parser, terms[i].op, 0, 0, 0);
	if (parser->token->kind == TOKEN_WORD && parser->token->text[0] == '$')
		return parse_register(parser);
	if (parser->token->kind == TOKEN_WORD || parser->token->kind == TOKEN_STRING)
		return parse_named(parser);
	if (!parser_accept(parser, "("))
		parser_expected(parser, "a number or a name");

	uint32_t expr = parse_expr(parser);

	parser_expect(parser, ")");
	return expr;
}

static uint32_t parse_unary(struct parser *parser);

/* Each unary operator is a binary one with a constant on its left. */
static uint32_t parse_operand_of(struct parser *parser, int64_t left, enum expr_op op)
{
	uint32_t constant = expr_constant(parser, left);

	return expr_binary(parser, op, constant, parse_unary(parser));
}

static uint32_t parse_unary(struct parser *parser)
{
	uint32_t expr;

	parser_descend(parser);
	if (parser_accept(parser, "-")) {
		expr = parse_operand_of(parser, 0, EXPR_SUBTRACT);
	} else if (parser_accept(parser, "!")) {
		expr = parse_operand_of(parser, 0, EXPR_EQUAL);
	} else if (parser_accept(parser, "~")) {
		expr = parse_operand_of(parser, -1, EXPR_XOR);
	} else if (parser_accept(parser, "*")) {
		expr = expr_new(parser, EXPR_NAME, 0, 0, token_index(parser, parser_name(parser)));
		expr = expr_new(parser, EXPR_TARGET, expr, 0, 0);
	} else {
		expr = parse_primary(parser);
	}
	parser->nesting--;
	return expr;
}

static const struct named_op *operator_ahead(const struct parser *parser)
{
	for (size_t i = 0; parser->token->kind == TOKEN_MARK && i < ARRAY_LENGTH(operators); i++)
		if (parser_at(parser, operators[i].text))
			return &operators[i];
	return NULL;
}

static uint32_t parse_binary(struct parser *parser, int precedence)
{
	uint32_t left = parse_unary(parser);
	const struct named_op *ahead;

	while ((ahead = operator_ahead(parser)) && ahead->precedence >= precedence) {
		parser->token++;
		left = expr_binary(parser, ahead->op, left,
				   parse_binary(parser, ahead->precedence + 1));
	}
	return left;
}

uint32_t parse_expr(struct parser *parser)
{
	uint32_t condition = parse_binary(parser, 0);

	if (!parser_accept(parser, "?"))
		return condition;
	parser_descend(parser);

	uint32_t then = parse_expr(parser);

	parser_expect(parser, ":");

	uint32_t otherwise = parse_expr(parser);
	const struct expr *known = tables_expr(parser->tables, condition);

	parser->nesting--;
	if (known->op == EXPR_CONSTANT)
		return known->value ? then : otherwise;
	return expr_new(parser, EXPR_CHOOSE, condition, then, otherwise);
}

static int64_t parse_constant_with(struct parser *parser, uint32_t (*parse)(struct parser *))
{
	const struct token *start = parser->token;
	uint32_t first = parser->tables->exprs.count;
	uint32_t first_type = parser->tables->types.count;
	uint32_t index = parse(parser);
	struct expr expr = *tables_expr(parser->tables, index);

	for (uint32_t i = first; i < parser->tables->exprs.count; i++) {
		const struct expr *part = tables_expr(parser->tables, i);

		if (part->op == EXPR_NAME)
			parser_lookup(parser, OWNER_CONSTANTS,
				      &parser->tokens.list.items[part->value]);
	}
	if (expr.op != EXPR_CONSTANT)
		parser_fail(parser, start, "this must be constant; use numbers and constants only");
	if (parser->tables->types.count == first_type)
		parser->tables->exprs.count = first;
	return expr.value;
}

int64_t parse_constant(struct parser *parser)
{
	return parse_constant_with(parser, parse_expr);
}

int64_t parse_label(struct parser *parser)
{
	return parse_constant_with(parser, parse_unary);
}

static int64_t field_position(struct parser *parser, const struct field *fields, size_t count,
			      int64_t token)
{
	const struct token *name = &parser->tokens.list.items[token];
	struct suggestion hint = { .wanted = name->text };

	for (size_t i = 0; i < count; i++)
		if (strcmp(tables_text(parser->tables, fields[i].name), name->text) == 0)
			return i;
	for (size_t i = 0; i < count; i++)
		suggestion_offer(&hint, tables_text(parser->tables, fields[i].name));
	parser_fail(parser, name, "'%s' is no field or constant; %s", name->text,
		    suggestion_or(&hint, "declare it"));
}

static const struct type *field_core(const struct parser *parser, uint32_t expr)
{
	const struct tables *tables = parser->tables;
	const struct field *field = &parser->fields.items[tables_expr(tables, expr)->value];

	return type_core(tables, tables_type(tables, field->type));
}

static int64_t member_position(struct parser *parser, struct expr member)
{
	const struct tables *tables = parser->tables;
	const struct type *type = field_core(parser, member.a);

	if (type->kind == TYPE_POINTER)
		type = type_core(tables, tables_type(tables, type->inner));
	return field_position(parser, tables_fields(tables, type),
			      type->kind == TYPE_STRUCT ? type->count : 0, member.value);
}

void exprs_bind(struct parser *parser)
{
	const struct token *name = parser->token;

	/* An operand comes before its operator, so it is already bound. */
	for (uint32_t i = parser->first_expr; i < parser->tables->exprs.count; i++) {
		struct expr expr = *tables_expr(parser->tables, i);

		if (expr.op == EXPR_NAME) {
			name = &parser->tokens.list.items[expr.value];
			expr.op = EXPR_FIELD;
			expr.value = field_position(parser, parser->fields.items,
						    parser->fields.count, expr.value);
		} else if (expr.op == EXPR_MEMBER) {
			expr.value = member_position(parser, expr);
		} else if (expr.op == EXPR_TARGET &&
			   field_core(parser, expr.a)->kind != TYPE_POINTER) {
			parser_fail(parser, name, "'%s' points to no known type; declare it 'in T'",
				    name->text);
		}
		tables_set_expr(parser->tables, i, expr);
	}
	parser->first_expr = parser->tables->exprs.count;
}
