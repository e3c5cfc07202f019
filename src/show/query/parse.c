/* Recursive descent, straight from the text. After the first mistake the text seems to be over. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "core/base/text.h"
#include "show/decode/real.h"
#include "show/query/condition.h"
#include "show/query/glob.h"

enum { GLOB_SIZE_MAX = 1024 };

struct reading {
	const char *text, *at;
	struct condition *condition;
	struct mistake *mistake;
	unsigned depth;
};

static const char spaces[] = " \t\r\n";

static void fail_with(struct reading *reading, const char *where, char *message)
{
	if (reading->mistake->message)
		free(message);
	else
		*reading->mistake = (struct mistake){ message, where - reading->text };
	reading->at = reading->text + strlen(reading->text);
}

static void fail(struct reading *reading, const char *where, const char *message)
{
	fail_with(reading, where, xstrdup(message));
}

static bool is_at(struct reading *reading, const char *token)
{
	reading->at += strspn(reading->at, spaces);
	return starts_with(reading->at, token);
}

static bool accept(struct reading *reading, const char *token)
{
	if (!is_at(reading, token))
		return false;
	reading->at += strlen(token);
	reading->at += strspn(reading->at, spaces);
	return true;
}

/* What follows a backslash. */
static char escape_read(struct reading *reading)
{
	static const char letters[] = "nrtvfe\\\"'", meanings[] = "\n\r\t\v\f\033\\\"'";
	const char *start = reading->at, *letter = *start ? strchr(letters, *start) : NULL;
	bool is_hex = *start == 'x';
	char digits[4] = "", *end;

	if (letter) {
		reading->at++;
		return meanings[letter - letters];
	}
	memcpy(digits, start + is_hex, strnlen(start + is_hex, is_hex ? 2 : 3));

	long byte = strtol(digits, &end, is_hex ? 16 : 8);

	reading->at += is_hex + (end - digits);
	if (end == digits || !isxdigit((unsigned char)digits[0]) || byte > UINT8_MAX)
		fail(reading, start - 1,
		     "unknown escape; use C's, as in \\n or \\x1b, and [*] for a plain * in a "
		     "glob");
	return (char)byte;
}

static void text_read(struct reading *reading, struct buf *text)
{
	const char *opening = reading->at++;

	while (*reading->at && *reading->at != *opening) {
		char byte = *reading->at++;

		if (byte == '\\')
			byte = escape_read(reading);
		buf_char(text, byte);
	}
	if (*reading->at)
		reading->at++;
	else
		fail(reading, opening, "this string does not end; add its closing quote");
}

/* 0 if it is no unit. */
static long double unit_factor(const char *unit, bool *is_time)
{
	static const char *const times[] = { "ns", "us", "ms", "s", "m", "h" };
	static const long double times_ns[] = { 1, 1e3, 1e6, 1e9, 60e9, 3600e9 };
	static const char sizes[] = "KMGT";
	const char *size = *unit ? strchr(sizes, toupper((unsigned char)*unit)) : NULL;

	for (size_t i = 0; i < ARRAY_LENGTH(times); i++)
		if ((*is_time = strcmp(unit, times[i]) == 0))
			return times_ns[i];
	if (size && (!unit[1] || strcasecmp(unit + 1, "B") == 0 || strcasecmp(unit + 1, "iB") == 0))
		return (long double)(UINT64_C(1) << 10 * (size - sizes + 1));
	return !*unit || strcmp(unit, "B") == 0;
}

static long double number_read(struct reading *reading, bool wants_time)
{
	const char *start = reading->at, *digits = start + (*start == '-');
	bool is_time;
	char *end;

	errno = 0;

	long double real = digits[strspn(digits, "0123456789")] == '.'
				   ? strtold(digits, &end)
				   : (long double)strtoull(digits, &end, 0);
	char *unit = xstrndup(end, selector_length(end));
	long double factor = unit_factor(unit, &is_time);

	reading->at = end + strlen(unit);
	free(unit);
	if (errno || real * factor >= (digits > start ? 0x1p63L + 1 : 0x1p64L))
		fail(reading, start, "this number is too large; give one of 64 bits");
	else if (isdigit((unsigned char)*end))
		fail(reading, start, "a number that starts with 0 is octal; leave out the 0");
	else if (factor == 0)
		fail(reading, end, "unknown unit; use ns, us, ms, s, m or h, or K, M, G or T");
	else if (wants_time && !is_time && real != 0)
		fail(reading, end, "a duration needs its unit; add ns, us, ms, s, m or h");
	else if (factor > 1)
		real = (long double)(uint64_t)MIN(real * factor + 0.5L, 0x1p64L - 1);
	if (reading->mistake->message)
		return 0;
	return digits > start ? -real : real;
}

static bool starts_number(const char *text)
{
	return isdigit((unsigned char)text[*text == '-']);
}

/* A constant starts with a capital. */
static bool starts_constant(const char *text)
{
	size_t length = selector_length(text);

	return isupper((unsigned char)text[strspn(text, "_")]) ||
	       (length == strlen("true") && strncmp(text, "true", length) == 0) ||
	       (length == strlen("false") && strncmp(text, "false", length) == 0);
}

static void constant_read(struct reading *reading, struct term *term)
{
	char *name = xstrndup(reading->at, selector_length(reading->at));

	reading->at += strlen(name);
	if (islower((unsigned char)*name) || strcmp(name, "NULL") == 0) {
		term->real = term->bits = strcmp(name, "true") == 0;
		free(name);
		return;
	}
	term->name = name;
}

static void term_read(struct reading *reading, struct test *test)
{
	const char *start = reading->at;
	struct term term = { .has_number = true, .column = start - reading->text };

	if (starts_number(start)) {
		term.real = real_round(number_read(reading, test->field.source == SOURCE_DUR));
		term.bits = term.real < 0 ? (uint64_t)(int64_t)term.real : (uint64_t)term.real;
	} else if (starts_constant(start)) {
		constant_read(reading, &term);
	} else {
		fail(reading, start,
		     "a value is missing; give a number, a CONSTANT, a \"string\" or a field");
	}
	VEC_PUSH(&test->operand.terms, term);
}

static void term_bind(struct term *term, enum abi machine)
{
	const struct entry *entry =
		tables_find_name(&descriptions[machine], OWNER_CONSTANTS, term->name);

	term->has_number = entry != NULL;
	term->bits = entry ? entry->value : 0;
	term->real = (long double)(int64_t)term->bits;
}

static void operand_bind(struct operand_of_test *operand, enum abi machine)
{
	operand->bits = 0;
	operand->is_whole = true;
	VEC_FOR_EACH (term, &operand->terms) {
		if (term->name)
			term_bind(term, machine);
		operand->is_whole &= term->real == (long double)term->bits ||
				     term->real == (long double)(int64_t)term->bits;
		operand->bits |= term->bits;
		operand->real = operand->terms.count > 1 ? (long double)operand->bits : term->real;
	}
}

void condition_bind(struct condition *condition, enum abi machine)
{
	VEC_FOR_EACH (test, &condition->tests)
		if (test->operand.terms.count)
			operand_bind(&test->operand, machine);
}

static void terms_read(struct reading *reading, struct test *test)
{
	bool is_enclosed = accept(reading, "(");

	do
		term_read(reading, test);
	while (!is_at(reading, "||") && accept(reading, "|"));
	if (is_enclosed && !accept(reading, ")"))
		fail(reading, reading->at, "a ')' is missing; add it");
}

static struct selector field_read(struct reading *reading)
{
	const char *start = reading->at;

	reading->at += selector_length(start);
	return selector_new(reading->text, start - reading->text, reading->at - start);
}

static void operand_read(struct reading *reading, struct test *test)
{
	struct operand_of_test *operand = &test->operand;
	const char *start = reading->at;
	size_t length = selector_length(start);

	operand->column = start - reading->text;
	if (*start == '"' || *start == '\'') {
		operand->kind = OPERAND_TEXT;
		text_read(reading, &operand->text);
	} else if (length && selector_is_word(&test->field)) {
		operand->kind = OPERAND_TEXT;
		buf_add(&operand->text, start, length);
		reading->at += length;
	} else if (test->relation == RELATION_GLOB) {
		fail(reading, start, "a glob is a string; put it in quotes, as in \"*.conf\"");
	} else if (length && !starts_constant(start)) {
		operand->kind = OPERAND_FIELD;
		operand->field = field_read(reading);
		operand->field.reach = test->field.reach = REACH_MAX;
	} else {
		terms_read(reading, test);
	}
}

static void operand_check(struct reading *reading, struct test *test)
{
	struct operand_of_test *operand = &test->operand;
	const char *start = reading->text + operand->column;
	enum field_source source = test->field.source;

	if (operand->kind != OPERAND_TEXT) {
		if (selector_is_word(&test->field))
			fail(reading, start, "this field is a string; put the value in quotes");
		return;
	}
	if (test->relation > RELATION_GLOB)
		fail(reading, start, "a string can't stand here; test it with ==, !=, ~ or !~");
	if (source == SOURCE_DUR || source == SOURCE_PID || source == SOURCE_TID)
		fail(reading, start, "this field is a number; leave out the quotes");
	if (test->relation == RELATION_GLOB && operand->text.size > GLOB_SIZE_MAX)
		fail(reading, start, "this glob is over 1024 bytes long; shorten it, or use ==");

	struct bytes text = { (const uint8_t *)operand->text.bytes, operand->text.size };

	test->field.reach =
		MIN(test->relation == RELATION_GLOB ? glob_reach(text) : text.size + 1, REACH_MAX);
}

static uint32_t node_add(struct reading *reading, struct node node)
{
	VEC_PUSH(&reading->condition->nodes, node);
	return reading->condition->nodes.count - 1;
}

static uint32_t test_read(struct reading *reading)
{
	static const struct comparison {
		const char *token;
		enum relation relation;
		bool is_negated;
	} comparisons[] = {
		{ "==", RELATION_EQUAL, false },    { "!=", RELATION_EQUAL, true },
		{ "~", RELATION_GLOB, false },      { "!~", RELATION_GLOB, true },
		{ "<=", RELATION_AT_MOST, false },  { "<", RELATION_LESS, false },
		{ ">=", RELATION_AT_LEAST, false }, { ">", RELATION_GREATER, false },
		{ "&", RELATION_HAS, false },       { NULL, RELATION_EQUAL, true },
	};
	const struct comparison *comparison = comparisons;

	if (!selector_length(reading->at))
		fail(reading, reading->at,
		     "a test is missing; start it with a field, as in ret < 0");
	if (reading->condition->tests.count == CONDITION_TESTS_MAX)
		fail(reading, reading->at, "there are too many tests; use globs, or -e trace");

	struct test test = { .field = field_read(reading), .operand.is_whole = true };

	while (comparison->token && (is_at(reading, "&&") || !accept(reading, comparison->token)))
		comparison++;
	test.relation = comparison->relation;
	if (comparison->token) {
		operand_read(reading, &test);
		operand_check(reading, &test);
	}
	VEC_PUSH(&reading->condition->tests, test);

	uint32_t node = node_add(
		reading, (struct node){ NODE_TEST, reading->condition->tests.count - 1, 0 });

	return comparison->is_negated ? node_add(reading, (struct node){ NODE_NOT, node, 0 })
				      : node;
}

static void stray_refuse(struct reading *reading, const char *otherwise)
{
	const char *at = reading->at;

	if (at[0] == '=' && at[1] != '=')
		otherwise = at[1] == '~' ? "unknown operator; write ~ for a glob"
					 : "unknown operator; write == to compare";
	else if (*at && strchr("=<>&~", *at))
		otherwise = "only a field can be compared; test a flag as in flags & O_RDONLY";
	fail(reading, at, otherwise);
}

static uint32_t either_read(struct reading *reading);

static uint32_t factor_read(struct reading *reading)
{
	uint32_t node;

	if (++reading->depth > CONDITION_DEPTH_MAX)
		fail(reading, reading->at, "this is nested too deeply; use fewer '(' and '!'");
	if (accept(reading, "!")) {
		node = node_add(reading, (struct node){ NODE_NOT, factor_read(reading), 0 });
	} else if (accept(reading, "(")) {
		node = either_read(reading);
		if (!accept(reading, ")"))
			stray_refuse(reading, "a ')' is missing; add it");
	} else {
		node = test_read(reading);
	}
	reading->depth--;
	return node;
}

static uint32_t both_read(struct reading *reading)
{
	uint32_t node = factor_read(reading);

	while (accept(reading, "&&"))
		node = node_add(reading, (struct node){ NODE_AND, node, factor_read(reading) });
	return node;
}

static uint32_t either_read(struct reading *reading)
{
	uint32_t node = both_read(reading);

	while (accept(reading, "||"))
		node = node_add(reading, (struct node){ NODE_OR, node, both_read(reading) });
	return node;
}

struct condition *condition_parse(const char *text, struct mistake *mistake)
{
	struct reading reading = { text, text, xcalloc(1, sizeof(struct condition)), mistake, 0 };

	*mistake = (struct mistake){ 0 };
	either_read(&reading);
	if (*reading.at)
		stray_refuse(&reading,
			     *reading.at == ')'
				     ? "this ')' closes nothing; leave it out"
				     : "the test ends before this; join tests with && or ||");
	if (mistake->message) {
		condition_free(reading.condition);
		return NULL;
	}
	condition_bind(reading.condition, ABI_NATIVE);
	return reading.condition;
}

void condition_free(struct condition *condition)
{
	VEC_FOR_EACH (test, &condition->tests) {
		VEC_FOR_EACH (term, &test->operand.terms)
			free(term->name);
		free(test->operand.terms.items);
		buf_free(&test->operand.text);
		selector_free(&test->operand.field);
		selector_free(&test->field);
	}
	free(condition->tests.items);
	free(condition->nodes.items);
	free(condition);
}
