/* The options that choose reports. */
#include <stdlib.h>

#include "cli/options/options.h"
#include "core/base/diag.h"

static void report_choose(struct report_options *options, struct given given)
{
	struct word words[REPORT_SLOTS + 1] = { 0 };

	for (size_t i = 0; report_kinds[i]; i++)
		words[i] = (struct word){ report_kinds[i]->name, i };

	const struct report_kind *kind = report_kinds[value_word(given, words)];

	VEC_FOR_EACH (chosen, &options->kinds)
		if (*chosen == kind)
			return;
	VEC_PUSH(&options->kinds, kind);
}

static void report(struct settings *settings, struct given given)
{
	const char *list = given.value;

	if (!list[strspn(list, ",")])
		diag_fail("%s: the list is empty; name a report, as in --report=files",
			  given.option);
	for (char *item; value_next_item(&list, ",", &item); free(item))
		report_choose(&settings->reports, (struct given){ given.option, item });
}

static void top(struct settings *settings, struct given given)
{
	settings->reports.top =
		strcmp(given.value, "all") == 0 ? SIZE_MAX : value_number(given, 1, INT32_MAX);
}

const struct option_spec report_options[] = {
	{ 0, TAKES_VALUE, "report", report, NULL },
	{ 0, TAKES_VALUE, "top", top, NULL },
	{ 0 },
};
