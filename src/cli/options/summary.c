/* The options of the summary. */
#include <stdlib.h>
#include <string.h>

#include "cli/options/options.h"
#include "cli/options/wording.h"
#include "core/base/diag.h"

SWITCH(summary_only, summary, SUMMARY_ONLY)
SWITCH(summary_too, summary, SUMMARY_TOO)

static const struct word measures[] = {
	{ "time", MEASURE_SHARE },
	{ "time-percent", MEASURE_SHARE },
	{ "total-time", MEASURE_TOTAL },
	{ "time-total", MEASURE_TOTAL },
	{ "min-time", MEASURE_MIN },
	{ "time-min", MEASURE_MIN },
	{ "shortest", MEASURE_MIN },
	{ "max-time", MEASURE_MAX },
	{ "time-max", MEASURE_MAX },
	{ "longest", MEASURE_MAX },
	{ "avg-time", MEASURE_AVERAGE },
	{ "time-avg", MEASURE_AVERAGE },
	{ "wall-total", MEASURE_WALL_TOTAL },
	{ "total-wall", MEASURE_WALL_TOTAL },
	{ "wall-min", MEASURE_WALL_MIN },
	{ "min-wall", MEASURE_WALL_MIN },
	{ "wall-max", MEASURE_WALL_MAX },
	{ "max-wall", MEASURE_WALL_MAX },
	{ "wall-avg", MEASURE_WALL_AVERAGE },
	{ "avg-wall", MEASURE_WALL_AVERAGE },
	{ "self-time", MEASURE_SELF },
	{ "calls", MEASURE_CALLS },
	{ "count", MEASURE_CALLS },
	{ "errors", MEASURE_ERRORS },
	{ "error", MEASURE_ERRORS },
	{ "layer", MEASURE_LAYER },
	{ "name", MEASURE_NAME },
	{ "syscall", MEASURE_NAME },
	{ "syscall-name", MEASURE_NAME },
	{ "nothing", MEASURE_NONE },
	{ "none", MEASURE_NONE },
	{ 0 },
};

/* strace also takes these names with underscores. */
static enum measure measure_parse(struct given given)
{
	for (const struct word *word = measures; word->name; word++) {
		size_t at = 0;

		while (word->name[at] &&
		       word->name[at] == (given.value[at] == '_' ? '-' : given.value[at]))
			at++;
		if (!word->name[at] && !given.value[at])
			return word->meaning;
	}
	return value_exact_word(given, measures);
}

static void order(struct settings *settings, struct given given)
{
	enum measure measure = measure_parse(given);

	settings->table.order = measure == MEASURE_SHARE ? MEASURE_TOTAL : measure;
}

static void columns(struct settings *settings, struct given given)
{
	struct measures *chosen = &settings->table.columns;
	char *items = xstrdup(given.value), *rest = items;
	unsigned seen = 0;

	chosen->count = 0;
	for (char *item; (item = strsep(&rest, ","));) {
		struct given column = { given.option, item };
		enum measure measure = measure_parse(column);

		if (measure == MEASURE_NONE)
			wording_fail(column, "that is no column", "leave it out");
		if (seen & 1U << measure)
			diag_fail("call summary column has been provided more than once: '%s' (-U "
				  "option residual: '%s'); leave it out",
				  item, given.value + (item - items));
		seen |= 1U << measure;
		chosen->items[chosen->count++] = measure;
	}
	free(items);
	if (!(seen & 1U << MEASURE_NAME))
		chosen->items[chosen->count++] = MEASURE_NAME;
}

static void overhead(struct settings *settings, struct given given)
{
	settings->table.overhead_ns = value_microseconds_ns(given);
}

static void wall_clock(struct settings *settings, struct given given)
{
	(void)given;
	settings->wall_clock = true;
}

const struct option_spec summary_options[] = {
	{ 'c', TAKES_NOTHING, "summary-only", summary_only, NULL },
	{ 'C', TAKES_NOTHING, "summary", summary_too, NULL },
	{ 'S', TAKES_VALUE, "summary-sort-by", order, NULL },
	{ 'U', TAKES_VALUE, "summary-columns", columns, NULL },
	{ 'O', TAKES_VALUE, "summary-syscall-overhead", overhead, NULL },
	{ 'w', TAKES_NOTHING, "summary-wall-clock", wall_clock, NULL },
	{ 0 },
};
