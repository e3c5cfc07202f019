/*
 * What the parts of the parser share. It is recursive descent, straight into the tables. A mistake
 * jumps back to source_parse, so all that needs freeing lives in struct parser.
 */
#ifndef STRATA_DESC_PARSER_H
#define STRATA_DESC_PARSER_H

#include <setjmp.h>

#include "core/desc/lexer.h"
#include "core/desc/parse.h"

enum { TYPE_SIZE_MAX = 1 << 24 };

struct parser {
	struct tables *tables;
	const struct source *source;
	struct tokens tokens;
	const struct token *token; /* The next one. */
	VEC(struct field) fields;  /* Of the declaration at hand. */
	uint32_t first_expr;       /* Of the declaration at hand. */
	uint32_t nesting;
	bool in_result; /* Registers mean those at exit. */
	bool in_reads;  /* Of a callback. */
	struct parsed parsed;
	jmp_buf failure;
};

/* parser.c: tokens and names. */
__attribute__((format(printf, 3, 4))) _Noreturn void
parser_fail(struct parser *parser, const struct token *at, const char *format, ...);
_Noreturn void parser_expected(struct parser *parser, const char *what);
bool parser_at(const struct parser *parser, const char *text);
bool parser_accept(struct parser *parser, const char *text);
void parser_expect(struct parser *parser, const char *text);
/* As parser_accept, unless the word is the name of the next field. */
bool parser_accept_option(struct parser *parser, const char *word);
/* A word or a string. */
const struct token *parser_name(struct parser *parser);
uint32_t parser_string(struct parser *parser);
/* Moves to the next item of a list, past those of other ABIs. False, past `closer`, at its end. */
bool parser_next_item(struct parser *parser, const char *closer);

void parser_descend(struct parser *parser);
void parser_need_built_in(struct parser *parser, const struct token *at);
int64_t parser_lookup(struct parser *parser, enum owner owner, const struct token *name);
void parser_declare(struct parser *parser, enum owner owner, const struct token *name,
		    int64_t value);

/* parse_expr.c */
uint32_t parse_expr(struct parser *parser);
int64_t parse_constant(struct parser *parser);
/* A constant with no operator outside parentheses. */
int64_t parse_label(struct parser *parser);
uint32_t expr_new(struct parser *parser, enum expr_op op, uint32_t a, uint32_t b, int64_t value);
uint32_t expr_constant(struct parser *parser, int64_t value);
/* Binds the names in this declaration's expressions to its fields. */
void exprs_bind(struct parser *parser);

/* parse_type.c */
uint32_t parse_type(struct parser *parser);
uint32_t parse_parenthesized(struct parser *parser);
/* `A, B: T`, for the switch that has this owner. Returns T. */
uint32_t parse_arm(struct parser *parser, uint32_t owner);
uint32_t type_new(struct parser *parser, struct type type);
/* A type of this kind that is laid out as `inner` is. */
struct type type_around(struct parser *parser, enum type_kind kind, uint32_t inner);
/* An owner of entries that no other type has. */
uint32_t owner_new(struct parser *parser);

/* parse_struct.c */
struct field parse_field(struct parser *parser);
void parse_field_options(struct parser *parser, struct field *field);
void parse_struct(struct parser *parser);

/* parse_names.c */
void parse_enum(struct parser *parser);
void parse_flags(struct parser *parser);

/* parse_call.c. The first two return false, midway, for what this ABI lacks. */
bool parse_call(struct parser *parser);
bool parse_case(struct parser *parser);
void parse_func(struct parser *parser);

/* convention.c: each places the fields that have no location. */
void convention_place_syscall(struct parser *parser, const struct token *at, uint32_t count);
void convention_place_function(struct parser *parser, uint32_t count);

#endif
