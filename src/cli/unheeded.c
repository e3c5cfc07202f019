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

/* For an option of which strace warns too, by `its_name`. */
static void tell_as_strace(const char *option, const char *its_name, const char *when,
			   const char *remedy)
{
	if (history_has(option))
		diag_warn("%s has no effect %s; %s", its_name, when, remedy);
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
	static const char *const names[] = {
		"-i/--instruction-pointer", "-k/--stack-trace",         "-n/--syscall-number",
		"-N/--arg-names",           "-r/--relative-timestamps", "-t/--absolute-timestamps",
		"-T/--syscall-times",       "-y/--decode-fds",
	};
	const char *when = settings->summary == SUMMARY_ONLY ? "with -c" : "on a table of counts";
	const char *remedy = "use -C to see the calls too";

	if (settings->save_path || query_aggregates(settings)) {
		tell(settings->save_path ? LINE_TIMES "i n N a"
					 : LINE_TIMES "i n N a k Y read write",
		     when, remedy);
		return;
	}
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		tell_as_strace((char[]){ names[i][1], '\0' }, names[i], "with -c/--summary-only",
			       remedy);
	tell(GATHERED "always-show-pid X x strings-in-hex raw abbrev verbose a", when, remedy);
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

static void check_filter(const struct settings *settings)
{
	const struct trace_options *trace = &settings->trace;

	if (trace->pids.count && !trace->command)
		diag_warn("--seccomp-bpf is not enabled for processes attached with -p; leave it "
			  "out");
	else if (trace->follow && (trace->detach_on_exec || settings->syscall_limit))
		diag_warn("--seccomp-bpf is not enabled because it is not compatible with %s; "
			  "leave one out",
			  trace->detach_on_exec ? "-b" : "--syscall-limit");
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
	if (settings->trace.filter == FILTER_ASKED_FOR)
		check_filter(settings);
	if (!settings->trace.command)
		tell("u E", "with -p", NULL);
	if (!settings->trace.stacks && !settings->kernel.sample_hz &&
	    !settings->trace.allocation_sites)
		tell("unwinder", "without stacks", "add -k");
}

static bool are_any_traced(const struct syscall_set *calls, const struct syscall_set *traced)
{
	for (enum abi abi = 0; abi < ABI_COUNT; abi++)
		for (int number = 0; number < SYSCALL_LIMIT; number++)
			if (calls->has[abi][number] && traced->has[abi][number] &&
			    (syscall_name(abi, number) || !calls->has_beyond))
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
	if (history_has("F"))
		diag_warn(
			history_has("f")
				? "deprecated option -F ignored; leave it out"
				: "option -F is deprecated, please use -f/--follow-forks instead");
	if (settings->summary == SUMMARY_NONE) {
		tell_as_strace("S", "-S/--summary-sort-by",
			       "without (-c/--summary-only or -C/--summary)", "add one of them");
		tell("O", "without a summary", "add -c or -C");
	}
	if (!settings->output.path) {
		tell_as_strace("output-separately", "--output-separately", "without -o/--output",
			       "name a file with -o");
		tell_as_strace("A", "-A/--output-append-mode", "without -o/--output",
			       "name a file with -o");
	} else if (settings->save_path) {
		tell("A", "on the file of --save", "it appends only to that of -o");
	}
	if (settings->lists) {
		tell_of("list e trace lib func usdt event kfunc lib-from prototypes p o A q", false,
			"with --list", NULL);
		return;
	}
	check_source(settings);
	check_selection(settings);
	check_shown(settings);
}
