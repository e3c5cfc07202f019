/* The options that say what a line shows around its call. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "cli/options/options.h"
#include "core/base/suggest.h"

SWITCH(always_pid, output.always_pid, true)
SWITCH(ips, output.ips, true)
SWITCH(numbers, output.numbers, true)

enum { MICROSECOND_DIGITS = 6 };

static const struct word precisions[] = {
	{ "s", 0 }, { "ms", 3 }, { "us", 6 }, { "ns", 9 }, { 0 }
};

static void columns(struct settings *settings, struct given given)
{
	settings->output.column = value_number(given, 0, INT_MAX);
}

/* One item of --absolute-timestamps: [format:]FORMAT or [precision:]PRECISION. */
static void clock_item(struct output_options *output, const char *option, const char *item)
{
	static const struct word clocks[] = {
		{ "none", CLOCK_FORMAT_NONE },
		{ "time", CLOCK_FORMAT_TIME },
		{ "unix", CLOCK_FORMAT_UNIX },
		{ 0 },
	};
	const char *colon = strchr(item, ':');
	struct given given = { option, colon ? colon + 1 : item };
	bool is_precision = strlen(item) <= strlen("ms");

	for (const struct word *word = precisions; word->name; word++)
		suggestion_mention(item, word->name);
	if (colon) {
		static const struct word keys[] = { { "format", false },
						    { "precision", true },
						    { 0 } };
		char *key = xstrndup(item, colon - item);

		is_precision = value_word((struct given){ option, key }, keys);
		free(key);
	}
	if (is_precision)
		output->clock_digits = value_word(given, precisions);
	else
		output->clock = value_word(given, clocks);
}

static void timestamps(struct settings *settings, struct given given)
{
	struct output_options *output = &settings->output;
	const char *list = given.value;
	char *complaint = xasprintf("invalid %s argument: '%s'", given.option, list ? list : "");

	if (!list || !output->clock)
		output->clock = CLOCK_FORMAT_TIME;
	for (char *item; list && value_next_item(&list, ",", &item); free(item))
		clock_item(output, complaint, item);
	free(complaint);
	if (!given_is_letter(given))
		return;
	if (++settings->repeats.t > 1)
		output->clock_digits = MICROSECOND_DIGITS;
	if (settings->repeats.t > 2)
		output->clock = CLOCK_FORMAT_UNIX;
}

static void relative(struct settings *settings, struct given given)
{
	settings->output.relative = true;
	settings->output.relative_digits =
		given.value ? value_word(given, precisions) : MICROSECOND_DIGITS;
}

static void durations(struct settings *settings, struct given given)
{
	settings->output.durations = true;
	settings->output.duration_digits =
		given.value ? value_word(given, precisions) : MICROSECOND_DIGITS;
}

static void stacks(struct settings *settings, struct given given)
{
	static const struct word words[] = { { "symbol", 1 }, { "source", 2 }, { 0 } };

	settings->trace.stacks =
		given.value ? value_word(given, words) : MIN(settings->trace.stacks + 1, 2);
	settings->output.stacks = true;
}

static void frame_limit(struct settings *settings, struct given given)
{
	settings->output.frame_limit = value_number(given, 1, INT_MAX);
}

static void unwinder(struct settings *settings, struct given given)
{
	static const struct word words[] = {
		{ "libdw", UNWIND_LIBDW },
		{ "libunwind", UNWIND_LIBUNWIND },
		{ 0 },
	};

	settings->trace.unwinder = value_word(given, words);
}

const struct option_spec line_options[] = {
	{ 'a', TAKES_VALUE, "columns", columns, NULL },
	{ 't', TAKES_OPTIONAL, "absolute-timestamps", timestamps, NULL },
	{ 0, TAKES_OPTIONAL, "timestamps", timestamps, NULL },
	{ 'r', TAKES_OPTIONAL, "relative-timestamps", relative, NULL },
	{ 'T', TAKES_OPTIONAL, "syscall-times", durations, NULL },
	{ 'k', TAKES_OPTIONAL, "stack-trace", stacks, NULL },
	{ 0, TAKES_OPTIONAL, "stack-traces", stacks, NULL },
	{ 0, TAKES_VALUE, "unwinder", unwinder, NULL },
	{ 0, TAKES_NOTHING, "always-show-pid", always_pid, NULL },
	{ 'i', TAKES_NOTHING, "instruction-pointer", ips, NULL },
	{ 'n', TAKES_NOTHING, "syscall-number", numbers, NULL },
	{ 0, TAKES_VALUE, "stack-trace-frame-limit", frame_limit, NULL },
	{ 0 },
};
