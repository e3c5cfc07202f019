#include "cli/conflicts.h"

#include "cli/options/history.h"
#include "cli/reader.h"
#include "core/base/diag.h"
#include "core/base/text.h"

static void check_source(const struct settings *settings)
{
	const struct trace_options *trace = &settings->trace;

	if (settings->completes && !(trace->command && trace->command[1]))
		diag_fail("--complete needs a command line, as in --complete -- strata --form");
	if (settings->lists && settings->load_path)
		diag_fail("--list looks at a file or a process, not a saved run; leave out --load");
	if (settings->lists &&
	    (settings->list_layer == LAYER_SYSCALL || layer_is_kernel(settings->list_layer)))
		return;
	if (settings->lists && !trace->command && !trace->pids.count)
		diag_fail("nothing to list; give a file or -p PID");
	if (settings->load_path && (trace->command || trace->pids.count))
		diag_fail("--load shows a saved run and traces nothing; leave out %s",
			  trace->command ? "the command" : "-p");
	if (!settings->load_path && !trace->command && !trace->pids.count && !trace->is_system_wide)
		diag_fail("must have PROG [ARGS] or -p PID; give a command, the id of a running "
			  "process, or --load=FILE (see strata -h)");
	if (!trace->command && (trace->argv0 || trace->daemonize))
		diag_fail(
			"PROG [ARGS] must be specified with %s; give a command, or leave that out",
			trace->argv0 ? "--argv0" : "-D/--daemonize");
	if (settings->repeats.d > 3)
		diag_fail("Too many -D's (%u), maximum supported -D count is 3; write -DDD",
			  settings->repeats.d);
	if (trace->kill_on_exit && trace->pids.count)
		diag_fail("--kill-on-exit and -p/--attach are mutually exclusive options; leave "
			  "one out");
	if (settings->load_path && (trace->injections.count || settings->syscall_limit))
		diag_fail("%s acts on a running program; leave it out with --load",
			  settings->syscall_limit ? "--syscall-limit" : "-e inject");
	if (settings->load_path && trace->chaos)
		diag_fail("--chaos acts on a running program; leave it out with --load");
	if (!trace->command && !trace->pids.count && (trace->user || trace->environment.count))
		diag_fail("%s is for a command that strata starts; give one, or leave it out",
			  trace->user ? "-u" : "-E");
}

static void check_kernel(const struct settings *settings)
{
	const struct trace_options *trace = &settings->trace;

	if (settings->load_path && (settings->kernel.kprobes.count || trace->is_system_wide))
		diag_fail(
			"%s acts on a running kernel; with --load, select by -e event or -e kfunc",
			trace->is_system_wide ? "--system-wide" : "-e kprobe");
	if (trace->is_system_wide && !(settings->layers & ~LAYERS_OF_USER_SPACE))
		diag_fail("--system-wide is for the kernel's layers; add -e event, -e kprobe or "
			  "-e kfunc");
	if (trace->is_system_wide && (settings->layers & LAYERS_OF_USER_SPACE) && !trace->command &&
	    !trace->pids.count)
		diag_fail(
			"--system-wide takes only the kernel's layers from all processes; for the "
			"others, give a command or -p PID");
}

static void check_export(const struct settings *settings)
{
	const struct output_options *output = &settings->output;
	const char *name = settings->format->name;
	unsigned traits = settings->format->traits;

	if (output->separately)
		diag_fail("-ff is for text, and --format=%s keeps all threads together; use -f",
			  name);
	if (settings->summary != SUMMARY_NONE)
		diag_fail("--format=%s has no place for the table of -c or -C; --save the run, and "
			  "--load it once for each",
			  name);
	if (output->append && (traits & (FORMAT_WHOLE_FILE | FORMAT_FOLDER)))
		diag_fail("--format=%s can't be appended to; leave out -A", name);
	if ((traits & FORMAT_FOLDER) && (!output->path || reader_is_command(output->path)))
		diag_fail("--format=%s writes a folder; name one with -o", name);
	if (settings->save_path && !output->path)
		diag_fail("with --save, only what -o names is shown; add -o for --format=%s", name);
}

static void check_format(const struct settings *settings)
{
	const struct output_options *output = &settings->output;
	const struct format *format = settings->format;

	if (settings->color == COLOR_ALWAYS && !(format->traits & FORMAT_TEXTUAL))
		diag_warn("--color has no effect on %s; %s",
			  format_is_export(format) ? format->name : "JSON",
			  format_is_export(format) ? "leave it out" : "pipe it through jq -C");
	if (output->html_limit && strcmp(format->name, "html") != 0)
		diag_warn("--html-limit has no effect without --format=html; leave it out");
	if (format_is_export(format))
		check_export(settings);
}

static void check_save(const struct settings *settings)
{
	const struct output_options *output = &settings->output;

	if (output->append && !output->path)
		diag_fail(
			"a saved run can't be appended to; leave out -A, and --save to a new file");
	if (output->path && strcmp(output->path, settings->save_path) == 0 &&
	    !starts_with(output->path, "/dev/") && strcmp(output->path, "-") != 0)
		diag_fail("-o and --save both name %s; give each a file of its own", output->path);
}

static void check_output(const struct settings *settings)
{
	const struct output_options *output = &settings->output;

	check_format(settings);
	if (output->separately && settings->summary != SUMMARY_NONE)
		diag_fail("(-c/--summary-only or -C/--summary) and -ff/--output-separately are "
			  "mutually exclusive; use -f");
	if (output->separately && output->path && !(settings->format->traits & FORMAT_TEXTUAL))
		diag_fail("-ff is for text; use -f, and pick a thread's objects by \"tid\"");
	if (output->separately && reader_is_command(output->path))
		diag_fail("piping the output and -ff/--output-separately are mutually exclusive; "
			  "use -f");
	if (settings->summary == SUMMARY_NONE && history_has("w U"))
		diag_fail("%s must be given with (-c/--summary-only or -C/--summary); add one of "
			  "them",
			  settings->wall_clock ? "-w/--summary-wall-clock"
					       : "-U/--summary-columns");
	if (output->frame_limit && !output->stacks)
		diag_warn("--stack-trace-frame-limit has no effect without stacks; add -k");
}

static void check_window(const struct window_options *window)
{
	/* Times of day may lie on both sides of midnight. */
	if (window->since.kind == window->until.kind && window->since.kind != BOUND_OF_DAY &&
	    window->since.time_ns > window->until.time_ns)
		diag_fail("--until is before --since, and an offset counts from the run's start; "
			  "give a later one");
}

void conflicts_check(const struct settings *settings)
{
	check_source(settings);
	check_kernel(settings);
	check_output(settings);
	if (settings->save_path)
		check_save(settings);
	check_window(&settings->window);
}
