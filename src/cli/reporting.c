#include "cli/reporting.h"

#include "core/base/diag.h"
#include "core/desc/signature.h"
#include "core/event/allocators.h"
#include "show/report/hang/hang.h"

static void syscalls_add(struct syscall_set *set, const char *text)
{
	struct syscall_set more;

	syscall_set_parse(&more, text);
	syscall_set_join(set, &more);
}

static unsigned layers_needed(const struct report_needs *needs)
{
	return (needs->syscalls || needs->descriptors ? 1U << LAYER_SYSCALL : 0) |
	       (needs->lib ? 1U << LAYER_LIB : 0) |
	       (needs->func || needs->allocation_sites ? 1U << LAYER_FUNC : 0);
}

static void calls_select(struct settings *settings, const struct report_needs *needs)
{
	settings->layers |= layers_needed(needs);
	report_add_syscalls(needs, true, &settings->trace.syscalls);
	if (needs->lib)
		nameset_include(&settings->probes.lib, needs->lib);
	if (needs->func)
		nameset_include(&settings->probes.func, needs->func);
	if (needs->allocation_sites && settings->load_path)
		for (const struct allocator *next = allocators; next->name; next++)
			nameset_include(&settings->probes.func, next->name);
}

static void details_select(struct settings *settings, const struct report_needs *needs)
{
	struct style *style = &settings->output.style;

	if (needs->allocation_sites) {
		settings->probes.allocators = settings->trace.allocation_sites = true;
		settings->trace.stacks =
			settings->trace.stacks ? 2 : 0; /* Allocation sites have lines. */
	}
	settings->trace.follow |= needs->follows;
	settings->trace.stacks = MAX(settings->trace.stacks, needs->stacks);
	settings->output.stacks |= needs->stacks > 0;
	style->string_limit = MAX(style->string_limit, needs->string_limit);
	style->fd_details |= needs->fd_details;
	settings->trace.fd_details = style->fd_details;
}

static void conflicts_refuse(const struct settings *settings)
{
	const struct format *format = settings->format;

	if (format_is_export(format) || (format->traits & FORMAT_GRAPH))
		diag_fail("--report is text or JSON; leave out --format=%s, or --save the run and "
			  "--load it once for each",
			  format->name);
	if (settings->summary != SUMMARY_NONE)
		diag_fail("--report has no place for the table of -c or -C; --save the run, and "
			  "--load it once for each");
	if (settings->output.separately && settings->output.path)
		diag_fail(
			"--report makes one answer, and -ff a file for each thread; leave out -ff");
	VEC_FOR_EACH (kind, &settings->reports.kinds)
		if ((*kind)->needs.is_live && settings->load_path)
			diag_fail("--report=%s looks at a running process; give -p PID, not --load",
				  (*kind)->name);
}

/* Before the reports' needs are added, while `follow` is still the user's own -f. */
static void freeze_settle(struct settings *settings)
{
	struct trace_options *trace = &settings->trace;

	VEC_FOR_EACH (kind, &settings->reports.kinds)
		trace->freeze.at_end |= *kind == &hang_report;
	if (!trace->freeze.at_end)
		return;
	trace->stacks = 2;
	trace->freeze.with_children = trace->follow && trace->pids.count;
	trace->freeze.is_alone = settings->reports.kinds.count == 1 && !settings->layers;
	trace->freeze.at_once = trace->freeze.is_alone && !trace->command && !trace->duration_ns;
	settings->layers |= 1U << LAYER_SYSCALL; /* Or all calls would be traced. */
}

void reporting_settle(struct settings *settings)
{
	struct report_options *options = &settings->reports;
	struct style *style = &settings->output.style;

	if (!options->kinds.count)
		return;
	conflicts_refuse(settings);
	freeze_settle(settings);
	options->json = settings->format->traits & FORMAT_JSON;
	options->stacks = settings->output.stacks;
	options->is_loaded = settings->load_path;

	/* Reports read values, so the options that choose a spelling must not reach them. */
	*style = (struct style){ style->string_limit, .verbose = true, .fd_paths = style->fd_paths,
				 .fd_details = style->fd_details, .dumps = style->dumps };
	VEC_FOR_EACH (kind, &options->kinds) {
		const struct report_needs *needs = &(*kind)->needs;

		style->fd_paths |= needs->descriptors || needs->folders || needs->fd_details;
		if (needs->follows_results)
			signatures_prefer_prototypes(needs->func);
		/* A saved run is shown whole unless layers are named. */
		if (!settings->load_path || settings->layers)
			calls_select(settings, needs);
		if (!settings->load_path)
			details_select(settings, needs);
	}
}

struct nameset *reporting_add_stops(const struct settings *settings, struct syscall_set *syscalls)
{
	static struct nameset *functions;

	VEC_FOR_EACH (kind, &settings->reports.kinds) {
		const struct report_needs *needs = &(*kind)->needs;

		if (needs->stops)
			syscalls_add(syscalls, needs->stops);
		if (needs->follows_results)
			nameset_include(&functions, needs->func);
	}
	return functions;
}

static void say_lack(const struct report_kind *kind, const char *what)
{
	diag_warn("this run was saved without %s, so the report lacks that; give --report=%s to "
		  "--save",
		  what, kind->name);
}

static void kind_check_saved(const struct report_kind *kind, const struct run_info *saved)
{
	const struct report_needs *needs = &kind->needs;
	const char *lacking = report_lacking_syscall(needs, false, saved);
	bool needs_symbols = needs->lib || needs->func;
	unsigned vital = needs_symbols ? 1U << LAYER_LIB | 1U << LAYER_FUNC : 1U << LAYER_SYSCALL;

	/* A report on descriptors has a part to give even without its library calls. */
	if (!(saved->layers & (needs->descriptors ? layers_needed(needs) : vital)))
		diag_fail("this run was saved without %s calls; give --report=%s to --save",
			  needs_symbols ? "library" : "system", kind->name);
	if (lacking)
		diag_fail("this run was saved without %s, so the report would be wrong; give "
			  "--report=%s to --save",
			  lacking, kind->name);
	if (needs_symbols && !(saved->layers & vital))
		say_lack(kind, "library calls");
	if (needs->allocation_sites && !(saved->extras & EXTRA_ALLOCATION_SITES))
		say_lack(kind, "the heap and the places that made things");
	if (needs->stacks && !saved->stacks)
		say_lack(kind, "stacks");
	if (needs->follows && !saved->follows)
		say_lack(kind, "children and threads (-f)");
}

void reporting_check_saved(const struct settings *settings, const struct run_info *saved)
{
	VEC_FOR_EACH (kind, &settings->reports.kinds)
		kind_check_saved(*kind, saved);
}
