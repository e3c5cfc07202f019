#include "cli/unheeded.h"

#include <stdlib.h>
#include <unistd.h>

#include "cli/options/history.h"
#include "cli/query.h"
#include "core/base/buf.h"
#include "core/base/diag.h"

/* These choose how a call is written, and change nothing that is gathered or saved. */
#define LINE_TIMES "t r T always-show-pid "
#define LINE_DETAILS "i n N X x strings-in-hex raw abbrev verbose "
#define LINE_FORM LINE_TIMES LINE_DETAILS "a "

/* These add to what is gathered of a call, so they count for --save too. */
#define GATHERED "v Y read write namespace "

static void tell_of(const char *list, bool is_listed, const char *when, const char *remedy)
{
	struct buf options = { 0 };
	size_t count = history_format(list, is_listed, &options);

	if (count)
		diag_warn("%s %s no effect %s; %s", buf_string(&options),
			  count == 1 ? "has" : "have", when,
			  remedy       ? remedy
			  : count == 1 ? "leave it out"
				       : "leave them out");
	buf_free(&options);
}

/* With no remedy, it is to leave them out. */
static void tell(const char *list, const char *when, const char *remedy)
{
	tell_of(list, true, when, remedy);
}

static bool reports_show_stacks(const struct settings *settings)
{
	bool show = false;

	VEC_FOR_EACH (kind, &settings->reports.kinds)
		show |= (*kind)->needs.stacks || (*kind)->needs.allocation_sites ||
			(*kind)->needs.is_live;
	return show;
}

static void check_report(const struct settings *settings)
{
	tell(LINE_FORM "whole-lines", "on a --report", NULL);
	if (settings->reports.json)
		tell("top", "on a report in JSON, which has every entry", NULL);
	if (settings->save_path)
		return;
	tell(GATHERED, "on a --report", NULL);
	if (!reports_show_stacks(settings))
		tell("k", "on this report, which shows no stacks", NULL);
}

static void check_table(const struct settings *settings)
{
	const char *when = settings->summary == SUMMARY_ONLY ? "with -c" : "on a table of counts";

	tell(settings->save_path          ? LINE_TIMES "i n N a"
	     : query_aggregates(settings) ? LINE_TIMES "i n N a k Y read write"
					  : LINE_FORM GATHERED "k y",
	     when, "use -C to see the calls too");
}

static void check_format(const struct settings *settings)
{
	const struct format *format = settings->format;
	char *when = xasprintf("on --format=%s", format->name);

	if (format_is_export(format))
		tell(LINE_TIMES, when, "it has times and threads of its own");
	if (!(format->traits & FORMAT_TEXTUAL))
		tell("a", when, NULL);
	if (strcmp(format->name, "html") == 0)
		tell(settings->save_path ? "i n" : "i n read write", when, NULL);
	else if (!(format->traits & (FORMAT_TEXTUAL | FORMAT_TOTALS)))
		tell("x strings-in-hex", when, NULL);
	if (format->traits & FORMAT_TOTALS)
		tell(settings->save_path ? LINE_DETAILS : LINE_DETAILS GATHERED "y s", when,
		     "it has no arguments, so use --format=chrome to see them");
	free(when);
}

static void check_shown(const struct settings *settings)
{
	bool hides_calls = settings->summary == SUMMARY_ONLY || query_hides_calls(settings);

	if (settings->color == COLOR_ALWAYS && (hides_calls || settings->reports.kinds.count))
		tell("color", "on tables and reports", NULL);
	if (settings->reports.kinds.count) {
		check_report(settings);
		return;
	}
	if (settings->summary != SUMMARY_NONE && (settings->format->traits & FORMAT_JSON))
		tell("U", "on JSON, which has every column", NULL);
	if (!query_aggregates(settings))
		tell("top", "without --report, --count-by, --sum or --hist", NULL);
	if (hides_calls)
		check_table(settings);
	else if (!settings->save_path || settings->output.path)
		check_format(settings);
	else if (isatty(STDERR_FILENO)) /* A script may give --save and --load the same options. */
		tell(LINE_FORM "format color", "on what --save writes",
		     "--load takes the options that choose a form");
}

static void check_source(const struct settings *settings)
{
	if (settings->load_path) {
		tell("seccomp-bpf no-seccomp no-fast stats d b I kill-on-exit unwinder",
		     "with --load, which traces nothing", NULL);
		if (settings->sample_rate_given)
			diag_warn("the rate of --sample has no effect with --load; give it to "
				  "--save");
		return;
	}
	if (settings->trace.pids.count && !settings->trace.command)
		tell("seccomp-bpf", "with -p", NULL);
	if (!settings->trace.stacks && !settings->kernel.sample_hz &&
	    !settings->trace.allocation_sites)
		tell("unwinder", "without stacks", "add -k");
}

static bool are_any_traced(const struct syscall_set *calls, const struct syscall_set *traced)
{
	for (enum abi abi = 0; abi < ABI_COUNT; abi++)
		for (int number = 0; number < SYSCALL_LIMIT; number++)
			if (calls->has[abi][number] && traced->has[abi][number])
				return true;
	return false;
}

static void check_selection(const struct settings *settings)
{
	const struct trace_options *trace = &settings->trace;

	if (settings->layers && !(settings->layers & 1U << LAYER_SYSCALL))
		tell("P trace-fds n", "without system calls", "add -e trace");
	if (trace->injections.count)
		tell("within depth since until only-pid", "on which calls are tampered with",
		     "choose those with --where or -P");
	VEC_FOR_EACH (injection, &trace->injections) {
		if (!are_any_traced(&injection->calls, &trace->syscalls))
			diag_warn("an injection has no effect on calls that are not traced; add "
				  "them to -e trace");
		if (injection->stand_in && !injection->sets_result)
			diag_warn("an injection's syscall= has no effect alone; add error= or "
				  "retval=");
	}
}

void unheeded_tell(const struct settings *settings)
{
	if (settings->completes)
		return;
	if (!settings->output.path)
		tell("A output-separately", "without -o", "name a file with -o");
	else if (settings->save_path)
		tell("A", "on the file of --save", "it appends only to that of -o");
	if (settings->lists) {
		tell_of("list e trace lib func usdt event kfunc lib-from prototypes p o A q", false,
			"with --list", NULL);
		return;
	}
	check_source(settings);
	check_selection(settings);
	check_shown(settings);
}
