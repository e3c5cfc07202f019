/*
 * A search follows a path through every signature, case and arm, and notes the types where it ends
 * and the names that were on offer where it got furthest. What a callback sends is not described,
 * so past a callback anything may exist.
 */
#include "show/query/vocabulary.h"

#include <stdlib.h>

#include "core/base/intern.h"
#include "core/base/suggest.h"
#include "core/base/text.h"
#include "core/desc/signature.h"
#include "show/decode/decode.h"

enum { SEARCH_STEPS_MAX = 1 << 20, LISTED_MAX = 40 };

struct ending {
	const struct tables *tables;
	const struct type *type;
};

struct search {
	const struct tables *tables;
	const char *furthest; /* Within the path. */
	struct intern offers;
	VEC(uint32_t) offer_counts;
	VEC(struct ending) endings;
	bool is_open, passed_callback;
	uint32_t steps;
};

/* What follows `name`, if the rest of the path starts with it. */
static const char *step_offer(struct search *search, const char *rest, const char *name)
{
	rest += *rest == '.';
	if (rest > search->furthest) {
		search->furthest = rest;
		intern_free(&search->offers);
		search->offers = (struct intern){ 0 };
		search->offer_counts.count = 0;
	}
	if (rest == search->furthest) {
		uint32_t number = intern_add(&search->offers, name, strlen(name) + 1);

		VEC_REACH(&search->offer_counts, number);
		search->offer_counts.items[number]++;
	}
	return field_path_after(rest, name);
}

static void type_search(struct search *search, uint32_t index, const char *rest);

static void fields_search(struct search *search, const struct field *fields, uint32_t count,
			  const char *rest, bool is_bare)
{
	for (const struct field *field = fields; field < fields + count; field++) {
		if (field->traits & FIELD_HIDDEN)
			continue;
		if (is_bare || (field->traits & FIELD_INLINE))
			type_search(search, field->type, rest);

		const char *after = is_bare ? NULL
					    : step_offer(search, rest,
							 tables_text(search->tables, field->name));

		if (after)
			type_search(search, field->type, after);
	}
}

static const char *indexes_skip(const char *rest)
{
	while (*rest == '[')
		rest = strchr(rest, ']') + 1;
	return rest;
}

static void arms_search(struct search *search, const struct type *type, const char *rest)
{
	for (const struct entry *arm = NULL; (arm = tables_next(search->tables, type->owner, arm));)
		type_search(search, arm->value, rest);
}

static void signature_search(struct search *search, const struct type *signature, const char *rest)
{
	const struct field *result = signature_result(search->tables, signature);
	const char *after;

	fields_search(search, tables_fields(search->tables, signature), signature->count, rest,
		      false);
	if ((after = step_offer(search, rest, "ret")))
		type_search(search, result->type, after);
	if (signature->notes && (after = step_offer(search, rest, "notes")))
		fields_search(search, result + 1, signature->notes, after, false);
	if (signature->expr && !(signature->traits & TRAIT_FUNCTION))
		arms_search(search, signature, rest);
}

static void type_search(struct search *search, uint32_t index, const char *rest)
{
	const struct type *type = tables_type(search->tables, index);
	struct ending ending = { search->tables, type };
	const char *after;

	if (++search->steps > SEARCH_STEPS_MAX) {
		search->is_open = true;
		return;
	}
	switch (type->kind) {
	case TYPE_VOID:
		return;
	case TYPE_SIGNATURE:
		signature_search(search, type, rest);
		return;
	case TYPE_STRUCT:
		if (*rest || (type->traits & TRAIT_BARE))
			fields_search(search, tables_fields(search->tables, type), type->count,
				      rest, type->traits & TRAIT_BARE);
		break;
	case TYPE_SWITCH:
		arms_search(search, type, rest);
		type_search(search, type->inner, rest);
		return;
	case TYPE_CALLBACK:
	case TYPE_PRINTF:
		search->passed_callback |= *rest == '.' || *rest == '[';
		type_search(search, type->inner, rest);
		break;
	case TYPE_ARRAY:
		type_search(search, type->inner, indexes_skip(rest));
		return;
	case TYPE_POINTER:
	case TYPE_CHANGING:
	case TYPE_SIZED:
	case TYPE_WRAP:
		after = *rest == '.' ? field_path_after(rest + 1, "before") : NULL;
		type_search(search, type->inner, after ? after : rest);
		if (type->kind != TYPE_POINTER || type->inner)
			return;
		break;
	default:
		if (type->kind == TYPE_NUMBER && *rest == '.' &&
		    (type->format == NUMBER_FD || type->format == NUMBER_DIRFD) &&
		    (after = step_offer(search, rest, "path"))) {
			static const struct type path = { .kind = TYPE_DATA, .format = DATA_PATH };

			rest = after;
			ending.type = &path;
		}
	}
	if (!*rest)
		VEC_PUSH(&search->endings, ending);
}

static struct search search_run(const struct vocabulary *vocabulary, const struct selector *field)
{
	struct search search = { .furthest = field->path,
				 .tables = &descriptions[vocabulary->machine] };

	if (field->source == SOURCE_ERRNO)
		type_search(&search, tables_find_built_in(search.tables, "errno"), "");
	if (field->source != SOURCE_DECODED)
		return search;
	ABI_FOR_EACH_OF (abi, vocabulary->machine) {
		search.tables = &descriptions[abi];
		for (unsigned number = 0; number < SYSCALL_LIMIT; number++) {
			const struct entry *entry =
				tables_find(search.tables, OWNER_SYSCALLS, number);

			if (entry && vocabulary->syscalls->has[abi][number])
				type_search(&search, entry->value, field->path);
		}
	}
	VEC_FOR_EACH (symbol, &vocabulary->symbols)
		if (*symbol) {
			search.tables = &descriptions[(*symbol)->abi];
			type_search(&search, signature_of_symbol(*symbol).type, field->path);
		}
	return search;
}

static void search_free(struct search *search)
{
	intern_free(&search->offers);
	free(search->offer_counts.items);
	free(search->endings.items);
}

bool vocabulary_cuts(const struct vocabulary *vocabulary, const struct selector *field)
{
	struct search search = search_run(vocabulary, field);
	bool cuts = search.is_open || search.passed_callback;

	VEC_FOR_EACH (ending, &search.endings) {
		const struct type *type = ending->type;

		cuts |= type->kind == TYPE_DATA ? type->format < DATA_TEXT
						: type->kind > TYPE_POINTER;
	}
	search_free(&search);
	return cuts;
}

/* The commonest first. It uses up the counts. */
static void offers_list(struct search *search, struct buf *out)
{
	size_t count = search->offer_counts.count;
	uint32_t *counts = search->offer_counts.items;

	for (size_t listed = 0; listed < MIN(count, LISTED_MAX); listed++) {
		size_t best = 0;

		for (size_t i = 0; i < count; i++)
			best = counts[i] > counts[best] ? i : best;
		counts[best] = 0;
		buf_printf(out, " %s", search->offers.texts.items[best]->bytes);
	}
	if (count > LISTED_MAX)
		buf_printf(out, " and %zu more (-N shows each call's)", count - LISTED_MAX);
}

static struct mistake field_refuse(struct search *search, const struct selector *field)
{
	size_t known = search->furthest - field->path;
	char *step = xstrndup(search->furthest, strcspn(search->furthest, ".["));
	struct suggestion hint = { .wanted = step };
	struct buf message = { 0 };
	bool is_leaf = false;

	for (enum field_source source = 0; source < SOURCE_DECODED && !known; source++)
		suggestion_offer(&hint, source_names[source]);
	VEC_FOR_EACH (offer, &search->offers.texts) {
		suggestion_offer(&hint, (*offer)->bytes);
		is_leaf |= strcmp(step, (*offer)->bytes) == 0;
	}
	/* Past a callback, only what looks like a slip is refused. */
	if (search->passed_callback && (is_leaf || !hint.best[0])) {
		free(step);
		return (struct mistake){ 0 };
	}
	buf_printf(&message, "no traced call has the field '%s'; ", field->path);
	if (is_leaf)
		buf_printf(&message, "'%s' has no parts", step);
	else
		buf_text(&message, suggestion_or(&hint, "pick one below, or quote a string"));
	buf_text(&message, "\nfields:");
	for (enum field_source source = 0; source < SOURCE_DECODED && !known; source++)
		buf_printf(&message, " %s", source_names[source]);
	offers_list(search, &message);
	free(step);
	buf_string(&message);
	return (struct mistake){ message.bytes, field->column + known };
}

static struct mistake field_doubt(const struct selector *field)
{
	return (struct mistake){
		xasprintf("no saved call has the field '%s'; if it is an event's that "
			  "never fired, --list=event has it",
			  field->path),
		field->column
	};
}

static bool search_ends_in(const struct search *search, bool is_number)
{
	VEC_FOR_EACH (ending, &search->endings) {
		enum type_kind kind = ending->type->kind;

		if (is_number ? kind != TYPE_DATA && kind != TYPE_STRUCT
			      : kind != TYPE_NUMBER || ending->type->format == NUMBER_CHAR)
			return true;
	}
	return search->passed_callback || !search->endings.count;
}

struct mistake vocabulary_check_field(const struct vocabulary *vocabulary,
				      const struct selector *field, bool wants_number)
{
	struct search search = search_run(vocabulary, field);
	struct mistake mistake = { 0 };

	if (field->source == SOURCE_DECODED && !field->was_found && !search.endings.count &&
	    !search.is_open)
		mistake = vocabulary->lacks_unfired ? field_doubt(field)
						    : field_refuse(&search, field);
	else if (wants_number && (selector_is_word(field) || !search_ends_in(&search, true)))
		mistake =
			(struct mistake){ xasprintf("'%s' is never a number; name a field that is",
						    field->path),
					  field->column };
	search_free(&search);
	return mistake;
}

/* Whether the term can be a value of the type, whose names are offered to `hint`. */
static bool type_admits(const struct tables *tables, const struct type *type,
			const struct term *term, struct suggestion *hint)
{
	bool admits = false;

	if (type->kind != TYPE_ENUM && type->kind != TYPE_FLAGS)
		return term->has_number || type->kind == TYPE_CALLBACK;
	for (const struct entry *entry = NULL;
	     type->kind == TYPE_ENUM && (entry = tables_next(tables, type->owner, entry));) {
		const char *name = tables_text(tables, entry->value);

		suggestion_offer(hint, name);
		admits |= term->has_number ? constants_are_kin(term->name, name)
					   : strcmp(term->name, name) == 0;
	}
	for (uint32_t i = 0; type->kind == TYPE_FLAGS && i < type->count; i++) {
		const struct field *flag = &tables_fields(tables, type)[i];
		const char *name = tables_text(tables, flag->name);
		const struct type *part = tables_type(tables, flag->type);

		suggestion_offer(hint, name);
		admits |= term->has_number ? constants_are_kin(term->name, name)
					   : strcmp(term->name, name) == 0;
		admits |= part->kind > TYPE_NUMBER && type_admits(tables, part, term, hint);
	}
	type = tables_type(tables, type->inner);
	return admits || (type->kind > TYPE_NUMBER && type_admits(tables, type, term, hint));
}

static struct mistake constant_check(const struct search *search, const struct selector *field,
				     const struct term *term)
{
	struct suggestion hint = { .wanted = term->name };
	bool admits = !search->endings.count && (term->has_number || search->passed_callback);
	const struct type *last = NULL;

	VEC_FOR_EACH (ending, &search->endings) {
		if (ending->type != last)
			admits |= type_admits(ending->tables, ending->type, term, &hint);
		last = ending->type;
	}
	/* A callback may make up names, but hardly one that is a slip away from a known one. */
	if (admits && (term->has_number || !hint.best[0] || strcmp(hint.best, term->name) == 0))
		return (struct mistake){ 0 };
	return (struct mistake){ xasprintf("'%s' is never %s in a traced call; %s", field->path,
					   term->name,
					   suggestion_or(&hint, "--count-by shows what it is")),
				 term->column };
}

static struct mistake name_check(const struct vocabulary *vocabulary, struct test *test)
{
	const char *name = buf_string(&test->operand.text);
	struct suggestion hint = { .wanted = name };
	bool is_traced = starts_with(name, "syscall_0x");

	for (enum abi abi = 0; abi < ABI_COUNT; abi++)
		for (unsigned number = 0; number < SYSCALL_LIMIT; number++)
			if (vocabulary->syscalls->has[abi][number] && syscall_name(abi, number))
				suggestion_offer(&hint, syscall_name(abi, number));
	is_traced |= strcmp(hint.best, name) == 0;
	VEC_FOR_EACH (symbol, &vocabulary->symbols)
		if (*symbol) {
			suggestion_offer(&hint, (*symbol)->name);
			is_traced |= strcmp((*symbol)->name, name) == 0;
		}
	if (is_traced)
		return (struct mistake){ 0 };
	if (vocabulary->lacks_unfired)
		return (struct mistake){ xasprintf("no saved call is named '%s'; %s", name,
						   suggestion_or(&hint,
								 "-c lists those that were saved")),
					 test->operand.column };
	return (struct mistake){
		xasprintf("no traced call is named '%s'; %s", name,
			  suggestion_or(&hint, "trace it with -e trace, -e lib or -e func")),
		test->operand.column
	};
}

static struct mistake test_check(const struct vocabulary *vocabulary, struct test *test)
{
	const struct operand_of_test *operand = &test->operand;
	struct mistake mistake =
		vocabulary_check_field(vocabulary, &test->field, test->relation > RELATION_GLOB);

	if (mistake.message)
		return mistake;
	if (operand->kind == OPERAND_FIELD)
		return vocabulary_check_field(vocabulary, &operand->field, false);
	if (test->field.source == SOURCE_NAME && operand->kind == OPERAND_TEXT &&
	    test->relation == RELATION_EQUAL)
		return name_check(vocabulary, test);

	struct search search = search_run(vocabulary, &test->field);

	if (operand->kind == OPERAND_TEXT && !search_ends_in(&search, false))
		mistake = (struct mistake){
			xasprintf("'%s' is a number; give one, or for a descriptor test %s.path",
				  test->field.path, test->field.path),
			operand->column
		};
	VEC_FOR_EACH (term, &operand->terms)
		if (term->name && !mistake.message)
			mistake = constant_check(&search, &test->field, term);
	search_free(&search);
	return mistake;
}

struct mistake vocabulary_check(const struct vocabulary *vocabulary,
				const struct condition *condition)
{
	struct mistake mistake = { 0 };

	VEC_FOR_EACH (test, &condition->tests)
		if (!mistake.message)
			mistake = test_check(vocabulary, test);
	return mistake;
}
