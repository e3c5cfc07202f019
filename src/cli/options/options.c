#include "cli/options/options.h"

#include <getopt.h>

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

int option_next(int argc, char **argv)
{
	static const int has_arg[] = { no_argument, required_argument, optional_argument };
	static VEC(struct option) longs;
	static struct buf letters;

	if (!longs.count) {
		buf_char(&letters, '+');
		OPTIONS_FOR_EACH (spec) {
			int code = FIRST_LONG_CODE + (int)(spec - option_specs());

			if (spec->letter)
				buf_printf(&letters, "%c%s", spec->letter,
					   spec->takes == TAKES_VALUE ? ":" : "");
			if (spec->name)
				VEC_PUSH(&longs, (struct option){ spec->name, has_arg[spec->takes],
								  NULL, code });
		}
		VEC_PUSH(&longs, (struct option){ 0 });
	}
	opterr = 0;
	return getopt_long(argc, argv, buf_string(&letters), longs.items, NULL);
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
