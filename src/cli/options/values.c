#include "cli/options/values.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>

#include "cli/options/wording.h"
#include "core/base/alloc.h"
#include "core/base/buf.h"
#include "core/base/diag.h"
#include "core/base/suggest.h"
#include "core/event/names.h"
#include "show/decode/decode.h"

uint64_t value_number(struct given given, uint64_t least, uint64_t most)
{
	char *end;

	errno = 0;

	uint64_t number = strtoull(given.value, &end, 10);

	if (end == given.value || *end || errno || strchr(given.value, '-') || number < least ||
	    number > most)
		wording_fail(given, xasprintf("'%s' is not allowed", given.value),
			     xasprintf("give a whole number from %ju to %ju", (uintmax_t)least,
				       (uintmax_t)most));
	return number;
}

/* `units` gives each one's length in nanoseconds. */
static uint64_t time_parse(struct given given, const struct word *units, const char *remedy)
{
	char *unit;
	double number = strtod(given.value, &unit);

	for (const struct word *known = units; known->name && unit != given.value; known++) {
		double time_ns = number * (double)known->meaning + 0.5;

		if (strcmp(unit, known->name) == 0 && number >= 0 && time_ns < (double)INT64_MAX)
			return (uint64_t)time_ns;
	}
	wording_fail(given, xasprintf("'%s' is not a duration", given.value), remedy);
}

uint64_t value_duration_ns(struct given given)
{
	static const struct word units[] = {
		{ "ns", 1 },
		{ "us", 1000 },
		{ "ms", 1000000 },
		{ "s", 1000000000 },
		{ "m", 60000000000 },
		{ "h", 3600000000000 },
		{ 0 },
	};

	return time_parse(given, units, "give a number and ns, us, ms, s, m or h, as in 10ms");
}

uint64_t value_microseconds_ns(struct given given)
{
	static const struct word units[] = {
		{ "", 1000 },      { "ns", 1 },         { "us", 1000 },
		{ "ms", 1000000 }, { "s", 1000000000 }, { 0 },
	};

	return time_parse(given, units, "give a number and ns, us, ms or s, as in 10ms");
}

uint64_t value_size(struct given given)
{
	static const char prefixes[] = "KMG";
	char *unit;
	double size = strtod(given.value, &unit);
	const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;

	if (prefix) {
		size *= 1 << 10 * (prefix - prefixes + 1);
		unit += strcasecmp(unit + 1, "iB") == 0 ? 2 : 1;
	}
	if ((*unit && strcasecmp(unit, "B") != 0) || !(size >= 1024 && size < (double)INT64_MAX))
		diag_fail(
			"%s: '%s' is not a size of 1K or more; give a number and K, M or G, as in "
			"10M",
			given.option, given.value);
	return (uint64_t)size;
}

static uint64_t word_find(struct given given, const struct word *words,
			  int (*compare)(const char *, const char *))
{
	struct suggestion hint = { .wanted = given.value };
	struct buf choices = { 0 };

	for (const struct word *word = words; word->name; word++)
		if (compare(word->name, given.value) == 0)
			return word->meaning;
	for (const struct word *word = words; word->name; word++) {
		suggestion_offer(&hint, word->name);
		buf_text(&choices, word == words ? "choose " : word[1].name ? ", " : " or ");
		buf_text(&choices, word->name);
	}
	wording_fail(given, xasprintf("unknown value '%s'", given.value),
		     suggestion_or(&hint, buf_string(&choices)));
}

uint64_t value_word(struct given given, const struct word *words)
{
	return word_find(given, words, strcasecmp);
}

uint64_t value_exact_word(struct given given, const struct word *words)
{
	return word_find(given, words, strcmp);
}

bool value_next_item(const char **list, const char *separators, char **item)
{
	*list += strspn(*list, separators);
	if (!**list)
		return false;

	size_t length = strcspn(*list, separators);

	*item = xstrndup(*list, length);
	*list += length;
	return true;
}

/* `words` is NULL for signals. */
static uint64_t set_parse(struct given given, const struct word *words,
			  uint64_t (*item_parse)(struct given, const struct word *))
{
	size_t negations = strspn(given.value, "!");
	const char *list = given.value + negations;
	uint64_t set = 0;

	if (!list[strspn(list, ",")])
		wording_fail(given, "the set is empty",
			     "give names with commas between them, all or none");
	if (strcasecmp(list, "all") == 0 || strcasecmp(list, "none") == 0)
		return (strcasecmp(list, "all") == 0) != negations % 2 ? UINT64_MAX : 0;
	for (char *item; value_next_item(&list, ",", &item); free(item)) {
		suggestion_mention(item, "all");
		suggestion_mention(item, "none");
		set |= item_parse((struct given){ given.option, item }, words);
	}
	return negations % 2 ? ~set : set;
}

uint64_t value_word_set(struct given given, const struct word *words)
{
	return set_parse(given, words, value_word);
}

static uint64_t signal_parse(struct given given, const struct word *no_words)
{
	size_t skipped = strncasecmp(given.value, "SIG", 3) == 0 ? 0 : strlen("SIG");
	struct suggestion hint = { .wanted = given.value };

	(void)no_words;
	if (isdigit((unsigned char)given.value[0])) {
		/* strace takes any byte, though only some are signals. */
		uint64_t number = value_number(given, 0, UINT8_MAX);

		return number && number <= SIGNAL_MAX ? UINT64_C(1) << (number - 1) : 0;
	}
	for (int signal = 1; signal <= SIGNAL_MAX; signal++) {
		const char *name = signal_name(signal);

		if (name && strcasecmp(name + skipped, given.value) == 0)
			return UINT64_C(1) << (signal - 1);
		if (name)
			suggestion_offer(&hint, name + skipped);
	}
	wording_fail(given, xasprintf("unknown signal '%s'", given.value),
		     suggestion_or(&hint, "kill -l lists them"));
}

uint64_t value_signal_set(struct given given)
{
	return set_parse(given, NULL, signal_parse);
}

void value_fdset(struct given given, struct fdset *set)
{
	size_t negations = strspn(given.value, "!");
	const char *list = given.value + negations;
	bool is_all = false;

	if (!list[strspn(list, ",")])
		wording_fail(given, "the set is empty",
			     "give descriptors with commas between them, all or none");
	set->listed.count = 0;
	for (char *item; value_next_item(&list, ",", &item); free(item))
		if (strcasecmp(item, "all") == 0)
			is_all = true;
		else if (strcasecmp(item, "none") != 0)
			VEC_PUSH(&set->listed,
				 (int)value_number((struct given){ given.option, item }, 0,
						   INT_MAX));
	if (is_all)
		set->listed.count = 0;
	set->is_negated = is_all != (negations % 2 == 1);
}
