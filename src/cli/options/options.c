#include "cli/options/options.h"

#include <getopt.h>

#include "cli/options/wording.h"
#include "core/base/buf.h"

const struct option_spec *option_specs(void)
{
	static const struct option_spec *const topics[] = {
		run_options,  select_options, output_options, summary_options,
		line_options, decode_options, report_options, query_options,
	};
	static VEC(struct option_spec) all;

	if (all.count)
		return all.items;
	for (size_t i = 0; i < ARRAY_LENGTH(topics); i++)
		for (const struct option_spec *spec = topics[i]; spec->letter || spec->name; spec++)
			VEC_PUSH(&all, *spec);
	VEC_PUSH(&all, (struct option_spec){ 0 });
	return all.items;
}

/* Spellings of one option share a code, so that getopt_long finds no ambiguity between them. */
static int code_shared(const struct option_spec *sought)
{
	const struct option_spec *spec = option_specs();

	while (spec != sought &&
	       !(spec->name && spec->apply == sought->apply && spec->takes == sought->takes))
		spec++;
	return FIRST_LONG_CODE + (int)(spec - option_specs());
}

static struct option *longs_new(bool only_straces)
{
	static const int has_arg[] = { no_argument, required_argument, optional_argument };
	VEC(struct option) longs = { 0 };

	OPTIONS_FOR_EACH (spec) {
		if (!spec->name || (only_straces && !wording_is_straces(spec->name)))
			continue;

		int code = only_straces ? code_shared(spec)
					: FIRST_LONG_CODE + (int)(spec - option_specs());

		VEC_PUSH(&longs, (struct option){ spec->name, has_arg[spec->takes], NULL, code });
	}
	VEC_PUSH(&longs, (struct option){ 0 });
	return longs.items;
}

int option_next(int argc, char **argv)
{
	static struct option *longs, *straces_longs;
	static struct buf letters;

	if (!longs) {
		longs = longs_new(false);
		buf_char(&letters, '+');
		OPTIONS_FOR_EACH (spec)
			if (spec->letter)
				buf_printf(&letters, "%c%s", spec->letter,
					   spec->takes == TAKES_VALUE ? ":" : "");
	}
	opterr = 0;

	int code = getopt_long(argc, argv, buf_string(&letters), longs, NULL);

	if (code != '?' || optopt)
		return code;
	/* An abbreviation that is enough for strace keeps its meaning beside our own options. */
	if (!straces_longs)
		straces_longs = longs_new(true);
	optind--;
	return getopt_long(argc, argv, buf_string(&letters), straces_longs, NULL);
}

const struct option_spec *option_of(int code)
{
	if (code >= FIRST_LONG_CODE)
		return &option_specs()[code - FIRST_LONG_CODE];
	OPTIONS_FOR_EACH (spec)
		if (code && spec->letter == code)
			return spec;
	return NULL;
}
