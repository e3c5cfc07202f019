/* The options that say where the trace goes, and in what form. */
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/options/options.h"
#include "core/base/diag.h"

SWITCH(append, output.append, true)
SWITCH(whole_lines, narrow.whole_lines, true)
SWITCH(separately, output.separately, true)

static void debug(struct settings *settings, struct given given)
{
	(void)given;
	settings->trace.debug = settings->trace.stats = true;
}

static void output(struct settings *settings, struct given given)
{
	settings->output.path = given.value;
}

static void format(struct settings *settings, struct given given)
{
	settings->format = format_named(given);
}

static void html_limit(struct settings *settings, struct given given)
{
	settings->output.html_limit = value_number(given, 100, 10000000);
}

static void save(struct settings *settings, struct given given)
{
	settings->save_path = given.value;
}

static void last(struct settings *settings, struct given given)
{
	settings->last_size = value_size(given);
}

static void dump_on(struct settings *settings, struct given given)
{
	settings->dump_on = given.value;
}

static void quiet(struct settings *settings, struct given given)
{
	static const struct word words[] = {
		{ "attach", QUIET_ATTACH },
		{ "exit", QUIET_EXIT },
		{ "exits", QUIET_EXIT },
		{ "path-resolution", QUIET_PATH_RESOLUTION },
		{ "personality", QUIET_PERSONALITY },
		{ "thread-execve", QUIET_SUPERSEDED },
		{ "superseded", QUIET_SUPERSEDED },
		{ 0 },
	};

	settings->quiet_given = true;
	if (given.value)
		settings->output.quiet = value_word_set(given, words) & QUIET_ALL;
	else if (!given_is_letter(given) || ++settings->repeats.q == 1)
		settings->output.quiet = QUIET_ATTACH | QUIET_PERSONALITY;
	else
		settings->output.quiet |= settings->repeats.q == 2 ? QUIET_EXIT : QUIET_ALL;
}

static void color(struct settings *settings, struct given given)
{
	static const struct word words[] = {
		{ "auto", COLOR_AUTO },
		{ "always", COLOR_ALWAYS },
		{ "never", COLOR_NEVER },
		{ 0 },
	};

	settings->color = value_word(given, words);
}

/* One item of --tips: [id:]ID or [format:]FORMAT. Returns whether a tip is still wanted. */
static bool tips_item(struct given given, bool is_wanted)
{
	static const struct word forms[] = {
		{ "none", false }, { "compact", true }, { "full", true }, { 0 }
	};
	bool is_id = strncasecmp(given.value, "id:", strlen("id:")) == 0;
	bool is_format = strncasecmp(given.value, "format:", strlen("format:")) == 0;

	given.value += is_id ? strlen("id:") : is_format ? strlen("format:") : 0;
	if (!is_format && strcasecmp(given.value, "random") == 0)
		return is_wanted;
	if (is_format || (!is_id && !isdigit((unsigned char)given.value[0])))
		return value_word(given, forms);
	value_number(given, 0, INT_MAX);
	return is_wanted;
}

static void tips(struct settings *settings, struct given given)
{
	const char *list = given.value ? given.value : "";
	char *complaint = xasprintf("invalid --tips argument: '%s'", list);
	bool is_wanted = true;

	(void)settings;
	for (char *item; value_next_item(&list, ",", &item); free(item))
		is_wanted = tips_item((struct given){ complaint, item }, is_wanted);
	free(complaint);
	if (is_wanted)
		diag_warn("--tips has none to give; see the examples in strata(1)");
}

const struct option_spec output_options[] = {
	{ 'o', TAKES_VALUE, "output", output, NULL },
	{ 'A', TAKES_NOTHING, "output-append-mode", append, NULL },
	{ 0, TAKES_NOTHING, "output-separately", separately, NULL },
	{ 0, TAKES_VALUE, "format", format, NULL },
	{ 0, TAKES_VALUE, "html-limit", html_limit, NULL },
	{ 0, TAKES_NOTHING, "whole-lines", whole_lines, NULL },
	{ 0, TAKES_VALUE, "save", save, NULL },
	{ 0, TAKES_VALUE, "last", last, NULL },
	{ 0, TAKES_VALUE, "dump-on", dump_on, NULL },
	{ 'q', TAKES_OPTIONAL, "quiet", quiet, "quiet silent silence q" },
	{ 0, TAKES_OPTIONAL, "silent", quiet, NULL },
	{ 0, TAKES_OPTIONAL, "silence", quiet, NULL },
	{ 0, TAKES_VALUE, "color", color, NULL },
	{ 'd', TAKES_NOTHING, "debug", debug, NULL },
	{ 0, TAKES_OPTIONAL, "tips", tips, NULL },
	{ 0 },
};
