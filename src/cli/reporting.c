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

static void calls_need(const struct settings *settings, const struct report_needs *its,
		       struct needs *needs)
{
	needs->named_layers |= layers_needed(its);
	report_add_syscalls(its, true, &needs->syscalls);
	needs_add_names(&needs->lib, its->lib);
	needs_add_names(&needs->func, its->func);
	if (its->allocation_sites && settings->load_path)
		for (const struct allocator *next = allocators; next->name; next++)
			needs_add_names(&needs->func, next->name);
}

static void details_need(const struct settings *settings, const struct report_needs *its,
			 struct needs *needs)
{
	/* Stacks stand in for allocation sites, so they need source lines too. */
	if (its->allocation_sites && settings->trace.stacks)
		needs->stacks = 2;
	needs->allocation_sites |= its->allocation_sites;
	needs->follows |= its->follows;
	needs->stacks = MAX(needs->stacks, its->stacks);
	needs->shows_stacks |= its->stacks > 0;
	needs->string_limit = MAX(needs->string_limit, its->string_limit);
	needs->fd_details |= its->fd_details;
}

void reporting_add_needs(const struct settings *settings, struct needs *needs)
{
	if (settings->trace.freeze.at_end) {
		needs->stacks = 2;
		needs->named_layers |= 1U << LAYER_SYSCALL; /* Or all calls would be traced. */
	}
	VEC_FOR_EACH (kind, &settings->reports.kinds) {
		const struct report_needs *its = &(*kind)->needs;

		needs->fd_paths |= its->descriptors || its->folders || its->fd_details;
		/* A saved run is shown whole unless layers are named. */
		if (!settings->load_path || settings->layers)
			calls_need(settings, its, needs);
		if (!settings->load_path)
			details_need(settings, its, needs);
	}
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

static void freeze_settle(struct settings *settings)
{
	struct trace_options *trace = &settings->trace;

	VEC_FOR_EACH (kind, &settings->reports.kinds)
		trace->freeze.at_end |= *kind == &hang_report;
	if (!trace->freeze.at_end)
		return;
	trace->freeze.with_children = trace->follow && trace->pids.count;
	trace->freeze.is_alone = settings->reports.kinds.count == 1 && !settings->layers;
	trace->freeze.at_once = trace->freeze.is_alone && !trace->command && !trace->duration_ns;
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
	VEC_FOR_EACH (kind, &options->kinds)
		if ((*kind)->needs.follows_results)
			signatures_prefer_prototypes((*kind)->needs.func);
}

void reporting_add_plan_needs(const struct settings *settings, struct plan_needs *needs,
			      struct syscall_set *stops)
{
	VEC_FOR_EACH (kind, &settings->reports.kinds) {
		const struct report_needs *its = &(*kind)->needs;

		needs->allocation_sites |= its->allocation_sites;
		if (its->stops)
			syscalls_add(stops, its->stops);
		if (its->follows_results)
			nameset_include(&needs->symbol_stops, its->func);
	}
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
