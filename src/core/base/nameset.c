/*
 * A set is a list of items, and holds a name if any item does. Names of C++ and Go functions
 * contain commas, stars and brackets, so a comma inside brackets separates nothing, and a glob also
 * matches its own spelling.
 */
#include "core/base/nameset.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/alloc.h"
#include "core/base/diag.h"
#include "core/base/regexp.h"
#include "core/base/suggest.h"
#include "core/base/text.h"

enum { STEM_SIZE = 1024, BRACKETS_MAX = 64 };

enum item_kind { ITEM_ALL, ITEM_NAME, ITEM_GLOB, ITEM_REGEX };

struct item {
	enum item_kind kind;
	char *text; /* As written. */
	char *pattern;
	const char *module; /* Within `text`, or NULL. */
	regex_t regex;
	bool settled; /* It has matched, or has been reported. */
	struct suggestion closest;
};

struct nameset {
	VEC(struct item) items;
	bool negated;
	struct nameset *included, *excepted;
};

/*
 * Where the bracket at `open` closes. One that never does, as in operator<, is its own end, and so
 * is one with too many others inside it, or a long row of them would take quadratic time.
 */
static const char *bracket_end(const char *open)
{
	static const char openers[] = "([{<", closers[] = ")]}>";
	const char *kind = strchr(openers, *open);
	size_t depth = 0;

	for (const char *next = open; kind && *next && depth <= BRACKETS_MAX; next++) {
		if (*next == *open)
			depth++;
		else if (*next == closers[kind - openers] && --depth == 0)
			return next;
	}
	return open;
}

static size_t item_length(const char *text)
{
	static const char keyword[] = "operator";
	const size_t keyword_length = sizeof keyword - 1;
	const char *next = text;

	while (*next && *next != ',') {
		if (strncmp(next, keyword, keyword_length) == 0)
			next += keyword_length + strspn(next + keyword_length, "<");
		else
			next = bracket_end(next) + 1;
	}
	return next - text;
}

static void item_compile(struct item *item, const char *option)
{
	const char *mistake = regexp_compile(&item->regex, item->pattern + 1);

	if (mistake)
		diag_fail("%s: bad regular expression '%.200s': %s; see regex(7)", option,
			  item->pattern + 1, mistake);
}

static void item_add(struct nameset *set, const char *option, const char *text, size_t length)
{
	VEC_PUSH(&set->items, (struct item){ .text = xstrndup(text, length) });

	struct item *item = &set->items.items[set->items.count - 1];
	const char *at = strrchr(item->text, '@');

	item->pattern = xstrndup(text, at ? (size_t)(at - item->text) : length);
	item->module = at ? at + 1 : NULL;
	item->closest.wanted = item->pattern;
	if (at && !at[1])
		diag_fail("%s: no module after '%s'; write NAME@MODULE, as in malloc@libc.so.6",
			  option, item->text);
	if (!item->pattern[0] || strcmp(item->pattern, "all") == 0 ||
	    strcmp(item->pattern, "*") == 0) {
		item->kind = ITEM_ALL;
	} else if (item->pattern[0] == '/') {
		item->kind = ITEM_REGEX;
		item_compile(item, option);
	} else {
		item->kind = strpbrk(item->pattern, "*?[") ? ITEM_GLOB : ITEM_NAME;
	}
}

static struct nameset *parse(const char *option, const char *text, bool takes_exceptions)
{
	struct nameset *set = xcalloc(1, sizeof *set);
	const char *next = text;

	for (; *next == '!'; next++)
		set->negated = !set->negated;
	do {
		size_t length = item_length(next);

		if (length == 0)
			diag_fail(
				"%s: a name is missing in '%s'; give names, globs, /regex, all or "
				"none, with commas between them",
				option, text);
		if (*next == '!' && (!takes_exceptions || length == 1))
			diag_fail("%s: '!' negates the whole of '%s'; put it first", option, text);
		if (*next == '!' && !set->excepted)
			set->excepted = xcalloc(1, sizeof *set);
		if (*next == '!')
			item_add(set->excepted, option, next + 1, length - 1);
		else if (length != strlen("none") || strncmp(next, "none", length) != 0)
			item_add(set, option, next, length);
		next += length;
	} while (*next++);
	return set;
}

struct nameset *nameset_parse(const char *option, const char *text)
{
	return parse(option, text, false);
}

struct nameset *nameset_parse_with_exceptions(const char *option, const char *text)
{
	return parse(option, text, true);
}

void nameset_include(struct nameset **set, const char *text)
{
	struct nameset *included = nameset_parse("", text);

	if (included->negated) {
		nameset_free(included);
		return;
	}
	if (!*set)
		*set = xcalloc(1, sizeof **set);
	included->included = (*set)->included;
	(*set)->included = included;
}

void nameset_free(struct nameset *set)
{
	if (!set)
		return;
	nameset_free(set->included);
	nameset_free(set->excepted);
	VEC_FOR_EACH (item, &set->items) {
		if (item->kind == ITEM_REGEX)
			regfree(&item->regex);
		free(item->text);
		free(item->pattern);
	}
	free(set->items.items);
	free(set);
}

/* libc and libc.so both stand for libc.so.6. */
static bool module_matches(const char *pattern, const char *module)
{
	size_t length = strlen(pattern);

	return fnmatch(pattern, module, 0) == 0 || (strncmp(pattern, module, length) == 0 &&
						    module[length] == '.' && strstr(module, ".so"));
}

static bool item_covers(const struct item *item, const char *module, bool by_default)
{
	return item->module ? module_matches(item->module, module) : by_default;
}

static bool item_names(const struct item *item, const char *name)
{
	if (item->kind == ITEM_REGEX)
		return regexec(&item->regex, name, 0, NULL, 0) == 0;
	return item->kind == ITEM_ALL || strcmp(item->pattern, name) == 0 ||
	       (item->kind == ITEM_GLOB && fnmatch(item->pattern, name, 0) == 0);
}

/* Whether the rest of a name is what a compiler adds to a copy of a function. */
static bool is_copy_suffix(const char *rest)
{
	static const char *const marks[] = { ".isra.",     ".constprop.", ".part.",       ".llvm.",
					     ".lto_priv.", ".__uniq.",    ".specialized." };

	for (size_t i = 0; i < ARRAY_LENGTH(marks); i++)
		if (starts_with(rest, marks[i]))
			return !strstr(rest, ".cold");
	return false;
}

/*
 * The name as the source has it: without generic arguments, ABI tags or the suffix of a copy. False
 * if that is the name itself, or if it does not fit.
 */
static bool stem_of(const char *name, char stem[STEM_SIZE])
{
	size_t length = 0;

	if (!strpbrk(name, "<[."))
		return false;
	for (const char *next = name; *next && !(*next == '.' && is_copy_suffix(next)); next++) {
		bool follows_word =
			length && (isalnum((uint8_t)stem[length - 1]) || stem[length - 1] == '_');
		bool follows_keyword = length >= 8 && memcmp(stem + length - 8, "operator", 8) == 0;

		if ((*next == '<' || *next == '[') && follows_word && !follows_keyword)
			next = bracket_end(next);
		else if (length == STEM_SIZE - 1)
			return false;
		else
			stem[length++] = *next;
	}
	stem[length] = '\0';
	return name[length] != '\0';
}

static enum match item_match(struct item *item, const struct candidate *candidate, const char *stem)
{
	if (!item_covers(item, candidate->module, candidate->by_default))
		return MATCH_NONE;
	if (item_names(item, candidate->name) || (stem && item_names(item, stem)) ||
	    (candidate->alias && item_names(item, candidate->alias))) {
		item->settled = true;
		return item->kind == ITEM_ALL ? MATCH_BROAD : MATCH_NAMED;
	}
	if (!item->settled && item->kind == ITEM_NAME)
		suggestion_offer(&item->closest, candidate->name);
	return MATCH_NONE;
}

static enum match match_one(struct nameset *set, const struct candidate *candidate)
{
	if (set->excepted && nameset_match(set->excepted, candidate))
		return MATCH_NONE;

	enum match best = MATCH_NONE;
	char stem[STEM_SIZE];
	bool has_stem = stem_of(candidate->name, stem);

	VEC_FOR_EACH (item, &set->items) {
		enum match match = item_match(item, candidate, has_stem ? stem : NULL);

		best = MAX(best, match);
	}
	if (set->negated)
		best = best == MATCH_NONE && candidate->by_default ? MATCH_BROAD : MATCH_NONE;
	return best == MATCH_NONE && set->included ? nameset_match(set->included, candidate) : best;
}

enum match nameset_match(struct nameset *set, const struct candidate *candidate)
{
	struct candidate rest = *candidate, first = *candidate;
	enum match best = MATCH_NONE;

	for (const char *end; !best && (end = strstr(rest.name, NAME_ALTERNATIVE));) {
		char *name = xstrndup(rest.name, end - rest.name);

		first.name = name;
		best = match_one(set, &first);
		free(name);
		rest.name = end + strlen(NAME_ALTERNATIVE);
	}
	return best ? best : match_one(set, &rest);
}

bool nameset_has_module(struct nameset *set, const char *module)
{
	bool is_named = false;

	VEC_FOR_EACH (item, &set->items) {
		if (item_names(item, module) || module_matches(item->pattern, module))
			is_named = item->settled = true;
		else if (!item->settled)
			suggestion_offer(&item->closest, module);
	}
	return is_named != set->negated;
}

bool nameset_covers(const struct nameset *set, const char *module, bool by_default)
{
	return (set->included && nameset_covers(set->included, module, by_default)) ||
	       nameset_covers_as_written(set, module, by_default);
}

bool nameset_covers_as_written(const struct nameset *set, const char *module, bool by_default)
{
	if (set->negated)
		return by_default;
	VEC_FOR_EACH (item, &set->items)
		if (item_covers(item, module, by_default))
			return true;
	return false;
}

const char *nameset_next_name(const struct nameset *set, size_t *cursor, const char *module,
			      bool by_default)
{
	while (!set->negated && *cursor < set->items.count) {
		const struct item *item = &set->items.items[(*cursor)++];

		if (item->kind == ITEM_NAME && item_covers(item, module, by_default))
			return item->pattern;
	}
	return NULL;
}

void nameset_explain_unmatched(struct nameset *set, bool (*explain)(const char *pattern))
{
	VEC_FOR_EACH (item, &set->items)
		item->settled = item->settled || (!item->module && explain(item->pattern));
}

void nameset_report_unmatched(struct nameset *set, const char *what, const char *remedy)
{
	VEC_FOR_EACH (item, &set->items) {
		if (!item->settled)
			diag_warn("no %s matches '%s'; %s", what, item->text,
				  suggestion_or(&item->closest, remedy));
		item->settled = true;
	}
}
