/* The options that say how arguments and results are decoded. */
#include <limits.h>

#include "cli/options/options.h"
#include "core/base/diag.h"

SWITCH(argument_names, output.style.argument_names, true)
SWITCH(pid_names, output.style.pid_names, true)
SWITCH(pid_translation, output.style.pid_translation, true)

static void string_limit(struct settings *settings, struct given given)
{
	settings->output.style.string_limit = value_number(given, 0, INT_MAX / 2);
}

static void no_abbrev(struct settings *settings, struct given given)
{
	(void)given;
	settings->output.style.verbose = true;
	syscall_set_parse(&settings->call_styles.abbreviated, "none");
}

static void call_style_set(struct settings *settings, struct syscall_set *set, struct given given)
{
	syscall_set_parse(set, given.value);
	settings->output.style.by_call = &settings->call_styles;
}

static void abbrev(struct settings *settings, struct given given)
{
	settings->output.style.verbose = false;
	call_style_set(settings, &settings->call_styles.abbreviated, given);
}

static void verbose(struct settings *settings, struct given given)
{
	call_style_set(settings, &settings->call_styles.deep, given);
}

static void raw(struct settings *settings, struct given given)
{
	call_style_set(settings, &settings->call_styles.raw, given);
}

static void reads(struct settings *settings, struct given given)
{
	value_fdset(given, &settings->dumps.reads);
	settings->output.style.dumps = &settings->dumps;
}

static void writes(struct settings *settings, struct given given)
{
	value_fdset(given, &settings->dumps.writes);
	settings->output.style.dumps = &settings->dumps;
}

static void namespaces(struct settings *settings, struct given given)
{
	settings->output.style.namespaces =
		value_exact_word(given, (struct word[]){ { "new", true }, { 0 } });
}

static void constants(struct settings *settings, struct given given)
{
	static const struct word words[] = {
		{ "raw", CONSTANTS_RAW },
		{ "abbrev", CONSTANTS_ABBREV },
		{ "verbose", CONSTANTS_VERBOSE },
		{ 0 },
	};

	settings->output.style.constants = value_exact_word(given, words);
}

static void hex_letter(struct settings *settings, struct given given)
{
	(void)given;
	settings->output.style.hex = ++settings->repeats.x > 1 ? HEX_ALL : HEX_NON_ASCII;
}

static void hex(struct settings *settings, struct given given)
{
	static const struct word words[] = {
		{ "none", HEX_NONE },
		{ "non-ascii-chars", HEX_NON_ASCII_CHARS },
		{ "non-ascii", HEX_NON_ASCII },
		{ "all", HEX_ALL },
		{ 0 },
	};

	settings->output.style.hex = given.value ? value_word(given, words) : HEX_ALL;
}

static void decode_fds(struct settings *settings, struct given given)
{
	enum { PATH = 1 << 8, ALL = 2 * PATH - 1 };
	static const struct word words[] = {
		{ "path", PATH },
		{ "dev", DETAIL_DEVICE },
		{ "eventfd", DETAIL_EVENTFD },
		{ "pidfd", DETAIL_PIDFD },
		{ "signalfd", DETAIL_SIGNALFD },
		{ "socket", DETAIL_SOCKET },
		{ 0 },
	};
	struct style *style = &settings->output.style;
	uint64_t details = given.value ? value_word_set(given, words) & ALL : PATH;

	if (given_is_letter(given) && ++settings->repeats.y > 1)
		details = ALL;
	style->fd_paths = details;
	style->fd_details = details & ~PATH;
	style->only_details = !(details & PATH);
	settings->trace.fd_details = style->fd_details;
}

static void decode_pids(struct settings *settings, struct given given)
{
	enum { COMM = 1, PIDNS = 2 };
	uint64_t details = value_word_set(
		given, (struct word[]){ { "comm", COMM }, { "pidns", PIDNS }, { 0 } });

	settings->output.style.pid_names = details & COMM;
	settings->output.style.pid_translation = details & PIDNS;
}

const struct option_spec decode_options[] = {
	{ 's', TAKES_VALUE, "string-limit", string_limit, NULL },
	{ 'v', TAKES_NOTHING, "no-abbrev", no_abbrev, NULL },
	{ 'N', TAKES_NOTHING, "arg-names", argument_names, NULL },
	{ 'x', TAKES_NOTHING, NULL, hex_letter, NULL },
	{ 0, TAKES_OPTIONAL, "strings-in-hex", hex, NULL },
	{ 0, TAKES_VALUE, "abbrev", abbrev, "abbrev a" },
	{ 'X', TAKES_VALUE, "const-print-style", constants, NULL },
	{ 0, TAKES_VALUE, "raw", raw, "raw x" },
	{ 0, TAKES_VALUE, "read", reads, "read reads r" },
	{ 0, TAKES_VALUE, "verbose", verbose, "verbose v" },
	{ 0, TAKES_VALUE, "write", writes, "write writes w" },
	{ 0, TAKES_VALUE, "kvm", NULL, "kvm" },
	{ 0, TAKES_VALUE, "namespace", namespaces, "namespace" },
	{ 0, TAKES_OPTIONAL, "secontext", NULL, "secontext" },
	{ 'y', TAKES_OPTIONAL, "decode-fds", decode_fds, "decode-fds decode-fd" },
	{ 'Y', TAKES_NOTHING, NULL, pid_names, NULL },
	{ 0, TAKES_VALUE, "decode-pids", decode_pids, "decode-pids decode-pid" },
	{ 0, TAKES_NOTHING, "pidns-translation", pid_translation, NULL },
	{ 0 },
};
