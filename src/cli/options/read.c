/* Reads the command line by the table of options. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/options/history.h"
#include "core/base/buf.h"
#include "core/base/diag.h"
#include "core/base/suggest.h"
#include "core/base/text.h"

enum { SPELLING_MAX = 64 };

static void option_apply(struct settings *settings, const struct option_spec *spec,
			 struct given given)
{
	if (!spec->apply)
		diag_fail("%s is an option of strace that strata does not have; leave it out",
			  given.option);
	spec->apply(settings, given);
	history_add(spec, given);
}

/* Also offers each qualifier to `hint`, whose wanted name is the one sought. */
static const struct option_spec *qualifier_find(struct suggestion *hint)
{
	OPTIONS_FOR_EACH (spec) {
		const char *names = spec->qualifiers ? spec->qualifiers : "";
		bool found = false;

		for (char *name; value_next_item(&names, " ", &name); free(name)) {
			found |= strcmp(name, hint->wanted) == 0;
			suggestion_offer(hint, name);
		}
		if (found)
			return spec;
	}
	return NULL;
}

void qualifier_apply(struct settings *settings, struct given expression)
{
	const char *text = expression.value;
	size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz-_");
	bool is_named = text[length] == '=';
	char *name = is_named ? xstrndup(text, length) : xstrdup("trace");
	struct suggestion hint = { .wanted = name };
	const struct option_spec *spec = qualifier_find(&hint);
	char spelling[SPELLING_MAX];

	if (!spec)
		diag_fail("invalid system call '%s'; '%s' is no qualifier; %s", text, name,
			  suggestion_or(&hint, "see strata -h"));
	snprintf(spelling, sizeof spelling, "-e %s", name);
	free(name);
	option_apply(settings, spec,
		     (struct given){ spelling, is_named ? text + length + 1 : text });
}

static const char *spelling_of(int code, char spelling[static SPELLING_MAX])
{
	if (code >= FIRST_LONG_CODE)
		snprintf(spelling, SPELLING_MAX, "--%s", option_of(code)->name);
	else
		snprintf(spelling, SPELLING_MAX, "-%c", code);
	return spelling;
}

static _Noreturn void refuse_long(const char *word)
{
	char *wanted = xstrndup(word, strcspn(word, "=")), spelling[SPELLING_MAX];
	struct suggestion hint = { .wanted = wanted };
	struct buf meanings = { 0 };

	OPTIONS_FOR_EACH (spec) {
		if (!spec->name)
			continue;
		spelling_of(FIRST_LONG_CODE + (int)(spec - option_specs()), spelling);
		suggestion_offer(&hint, spelling);
		if (starts_with(spelling, wanted))
			buf_printf(&meanings, " '%s'", spelling);
	}
	if (meanings.size)
		diag_fail("option '%s' is ambiguous; possibilities:%s", word,
			  buf_string(&meanings));
	diag_fail("unrecognized option '%s'; %s", word, suggestion_or(&hint, "see strata -h"));
}

/* `code` is getopt's optopt, and `word` the last argument that it finished. */
static _Noreturn void refuse(struct settings *settings, int code, const char *word)
{
	const struct option_spec *spec = option_of(code);
	char spelling[SPELLING_MAX];

	if (!code)
		refuse_long(word);
	spelling_of(code, spelling);
	if (!spec)
		diag_fail("invalid option -- '%c'; see strata -h", code);
	if (!spec->apply)
		option_apply(settings, spec, (struct given){ spelling, NULL });
	if (code < FIRST_LONG_CODE)
		diag_fail("option requires an argument -- '%c'; see strata -h", code);
	diag_fail("option '%s' %s an argument; see strata -h", spelling,
		  spec->takes == TAKES_VALUE ? "requires" : "doesn't allow");
}

char **options_read(struct settings *settings, int argc, char **argv)
{
	char spelling[SPELLING_MAX];

	for (int code; (code = option_next(argc, argv)) >= 0;) {
		if (!option_of(code))
			refuse(settings, optopt, argv[optind - 1]);
		option_apply(settings, option_of(code),
			     (struct given){ spelling_of(code, spelling), optarg });
	}
	return optind < argc ? argv + optind : NULL;
}
