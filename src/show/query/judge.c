/*
 * Each node yields the set of outcomes that are still possible. So one walk serves a call's entry,
 * where results are unknown, and its exit, where a string may be cut.
 */
#include "show/query/condition.h"
#include "show/query/glob.h"

/* In this order, "and" is the lesser of two outcomes and "or" the greater. */
enum outcome { IS_FALSE = 1, IS_LACKING = 2, IS_TRUE = 4 };
enum { IS_EITHER = IS_FALSE | IS_TRUE, IS_ANY = IS_EITHER | IS_LACKING };

struct hearing {
	struct condition *condition;
	const struct lens *lens;
	const struct event *event;
	enum phase phase;
};

static unsigned outcome_of(bool truth)
{
	return truth ? IS_TRUE : IS_FALSE;
}

static unsigned outcomes_join(unsigned left, unsigned right, bool is_and)
{
	unsigned joined = 0;

	for (unsigned a = IS_FALSE; a <= IS_TRUE; a <<= 1)
		for (unsigned b = IS_FALSE; b <= IS_TRUE; b <<= 1)
			if ((left & a) && (right & b))
				joined |= is_and ? MIN(a, b) : MAX(a, b);
	return joined;
}

static unsigned text_compare(enum relation relation, const struct buf *wanted, struct bytes text,
			     bool is_cut)
{
	struct bytes pattern = { (const uint8_t *)wanted->bytes, wanted->size };

	if (relation == RELATION_GLOB) {
		if (!is_cut)
			return outcome_of(glob_matches(pattern, text));
		if (glob_must_match(pattern, text))
			return IS_TRUE;
		return glob_must_fail(pattern, text) ? IS_FALSE : IS_EITHER;
	}
	if (relation != RELATION_EQUAL)
		return IS_LACKING;
	if (is_cut ? text.size >= pattern.size : text.size != pattern.size)
		return IS_FALSE;
	if (text.size && memcmp(text.start, pattern.start, text.size) != 0)
		return IS_FALSE;
	return is_cut ? IS_EITHER : IS_TRUE;
}

static unsigned text_test(enum relation relation, const struct buf *wanted,
			  const struct value *value)
{
	uint8_t letter = (uint8_t)value->number;
	struct bytes text = { value->bytes, value->size };

	if (value->kind == VALUE_CONSTANT)
		text = (struct bytes){ (const uint8_t *)value->name, strlen(value->name) };
	else if (value->kind == VALUE_NUMBER && value->format == NUMBER_CHAR)
		text = (struct bytes){ &letter, 1 };
	else if (value->kind != VALUE_DATA)
		return IS_LACKING;
	return text_compare(relation, wanted, text, value->is_cut);
}

enum kinship { UNRELATED, KIN, SAME };

/* `names` are joined by '|'. */
static enum kinship kinship_of(const char *wanted, const char *names)
{
	enum kinship best = UNRELATED;

	while (*names) {
		size_t length = strcspn(names, "|");

		if (strncmp(wanted, names, length) == 0 && !wanted[length])
			return SAME;
		if (constants_are_kin(wanted, names))
			best = KIN;
		names += length + (names[length] != '\0');
	}
	return best;
}

/* A value with no name may be of any family. */
static enum kinship term_kinship(const struct term *term, const struct value *value)
{
	if (!term->name || value->kind != VALUE_CONSTANT || strcmp(value->name, "0") == 0)
		return term->has_number ? KIN : UNRELATED;

	enum kinship kinship = kinship_of(term->name, value->name);

	return kinship == KIN && !term->has_number ? UNRELATED : kinship;
}

/* By name first: O_RDONLY has no bit, and O_CREAT's is also MSG_DONTWAIT. */
static bool flags_have(const struct operand_of_test *operand, const struct value *value)
{
	VEC_FOR_EACH (term, &operand->terms) {
		enum kinship kinship = term_kinship(term, value);
		uint64_t common = value->number & term->bits;

		if (kinship == SAME ||
		    (kinship == KIN && common && (!term->name || common == term->bits)))
			return true;
	}
	return !operand->terms.count && (value->number & operand->bits);
}

static bool number_equals(const struct operand_of_test *operand, const struct value *value,
			  bool is_flags, long double real)
{
	VEC_FOR_EACH (term, &operand->terms) {
		enum kinship kinship = term_kinship(term, value);

		if (kinship == UNRELATED)
			return false;
		if (kinship == SAME && operand->terms.count == 1 &&
		    (!is_flags || !strchr(value->name, '|')))
			return true;
	}
	if (value->kind == VALUE_REAL && value->size < sizeof real)
		return real == (value->size == sizeof(float) ? (float)operand->real
							     : (double)operand->real);
	return real == operand->real ||
	       (value->kind <= VALUE_CONSTANT && value->kind != VALUE_WIDE &&
		value->kind != VALUE_REAL && operand->is_whole && value->number == operand->bits);
}

static bool operand_is_null(const struct operand_of_test *operand)
{
	return operand->real == 0 && (!operand->terms.count || !operand->terms.items[0].name);
}

static unsigned number_test(enum relation relation, const struct operand_of_test *operand,
			    const struct value *value, bool is_flags, bool is_part)
{
	long double real;

	/* What a pointer led to shows that it is not NULL. */
	if (is_part || !value_as_real(value, &real))
		return relation == RELATION_EQUAL && operand_is_null(operand) ? IS_FALSE
									      : IS_LACKING;
	switch (relation) {
	case RELATION_EQUAL:
		return outcome_of(number_equals(operand, value, is_flags, real));
	case RELATION_HAS:
		return outcome_of(flags_have(operand, value));
	case RELATION_LESS:
		return outcome_of(real < operand->real);
	case RELATION_AT_MOST:
		return outcome_of(real <= operand->real);
	case RELATION_GREATER:
		return outcome_of(real > operand->real);
	default:
		return outcome_of(real >= operand->real);
	}
}

struct tester {
	struct subject_reader reader;
	enum relation relation;
	const struct operand_of_test *operand;
	unsigned outcomes; /* 0 until a value could be tested. */
};

/* Of several values, one that passes is enough. */
static void tester_add(struct tester *tester, unsigned outcomes)
{
	if (outcomes != IS_LACKING)
		tester->outcomes = tester->outcomes
					   ? outcomes_join(tester->outcomes, outcomes, false)
					   : outcomes;
}

static void tester_read(struct subject_reader *self, const struct value *value, bool is_flags,
			bool is_part)
{
	struct tester *tester = (struct tester *)self;
	const struct operand_of_test *operand = tester->operand;

	tester_add(tester,
		   operand->kind == OPERAND_TEXT
			   ? text_test(tester->relation, &operand->text, value)
			   : number_test(tester->relation, operand, value, is_flags, is_part));
}

/* Makes an operand of a field's first value. */
struct borrower {
	struct subject_reader reader;
	struct operand_of_test operand; /* An OPERAND_FIELD until then. */
};

static void borrower_read(struct subject_reader *self, const struct value *value, bool is_flags,
			  bool is_part)
{
	struct operand_of_test *operand = &((struct borrower *)self)->operand;

	(void)is_flags;
	if (operand->kind != OPERAND_FIELD || is_part)
		return;
	if (value->kind == VALUE_DATA) {
		operand->kind = OPERAND_TEXT;
		buf_add(&operand->text, value->bytes, value->size);
		self->is_incomplete = value->is_cut;
	} else if (value_as_real(value, &operand->real)) {
		operand->kind = OPERAND_NUMBER;
		operand->bits = value->number;
	}
}

/* True if that is all there will be to read. */
static bool field_read(const struct hearing *hearing, struct selector *field,
		       struct subject_reader *reader)
{
	bool awaits =
		hearing->phase == AT_ENTRY && selector_awaits_exit(field, hearing->event->call);

	selector_read(field, hearing->lens, hearing->event, hearing->phase, awaits ? NULL : reader);
	return !awaits;
}

static unsigned test_judge(const struct hearing *hearing, struct test *test)
{
	struct borrower borrower = { .reader.read = borrower_read, .operand.kind = OPERAND_FIELD };
	struct tester tester = { { tester_read, false }, test->relation, &test->operand, 0 };
	bool is_known = true, has_operand = true;

	if (test->operand.kind == OPERAND_FIELD) {
		is_known = field_read(hearing, &test->operand.field, &borrower.reader);
		tester.operand = &borrower.operand;
		has_operand = borrower.operand.kind != OPERAND_FIELD;
	}
	is_known &= field_read(hearing, &test->field, &tester.reader);
	buf_free(&borrower.operand.text);
	if (!is_known)
		return IS_ANY;
	if (tester.reader.is_incomplete)
		tester_add(&tester, IS_EITHER);
	if (tester.outcomes && borrower.reader.is_incomplete)
		tester.outcomes = IS_EITHER;
	else if (!tester.outcomes || !has_operand)
		return IS_LACKING;
	if (tester.outcomes == IS_EITHER)
		hearing->condition->doubted = test->field.path;
	return tester.outcomes;
}

static unsigned node_judge(const struct hearing *hearing, uint32_t index)
{
	const struct node *node = &hearing->condition->nodes.items[index];

	if (node->kind == NODE_TEST)
		return test_judge(hearing, &hearing->condition->tests.items[node->left]);

	unsigned left = node_judge(hearing, node->left);

	if (node->kind == NODE_NOT)
		return (left & IS_LACKING) | (left & IS_TRUE ? IS_FALSE : 0) |
		       (left & IS_FALSE ? IS_TRUE : 0);
	if (left == (node->kind == NODE_AND ? IS_FALSE : IS_TRUE))
		return left;
	return outcomes_join(left, node_judge(hearing, node->right), node->kind == NODE_AND);
}

enum ruling condition_judge(struct condition *condition, const struct lens *lens,
			    const struct event *event, enum phase phase)
{
	unsigned outcomes = node_judge(&(struct hearing){ condition, lens, event, phase },
				       condition->nodes.count - 1);

	if (outcomes == IS_TRUE)
		return RULING_YES;
	return outcomes & IS_TRUE ? RULING_OPEN : RULING_NO;
}

bool condition_holds(struct condition *condition, const struct lens *lens,
		     const struct event *event)
{
	enum ruling ruling = condition_judge(condition, lens, event, AT_EXIT);

	condition->doubts += ruling == RULING_OPEN;
	return ruling == RULING_YES;
}
