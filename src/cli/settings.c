/* The defaults, and what follows from the options once all have been read. */
#include "cli/settings.h"

#include <string.h>
#include <unistd.h>

#include "cli/conflicts.h"
#include "cli/flight.h"
#include "cli/options/options.h"
#include "cli/query.h"
#include "cli/reporting.h"
#include "cli/unheeded.h"
#include "core/base/diag.h"

enum { DEFAULT_COLUMN = 40, DEFAULT_STRING_LIMIT = 32 };

static void needs_settle(struct settings *settings)
{
	struct needs needs = { .follows = settings->trace.chaos };

	/* What --within names must be traced to be entered. */
	needs_add_names(&needs.func, settings->within);
	needs_add_names(&needs.lib, settings->within);
	reporting_add_needs(settings, &needs);
	query_add_needs(settings, &needs);
	flight_add_needs(settings, &needs);
	needs_apply(&needs, settings);
}

/* The kernel records its own layers. */
static bool needs_no_stops(const struct settings *settings)
{
	const struct probe_options *probes = &settings->probes;

	return settings->layers && !(settings->layers & LAYERS_OF_USER_SPACE) && !probes->lib &&
	       !probes->func && !probes->allocators && !settings->trace.injections.count;
}

/* No set can be known to leave out a call that has no name, unless it turns the layer off. */
static void unknown_calls_settle(struct settings *settings)
{
	struct syscall_set *set = &settings->trace.syscalls;

	if (settings->layers == 1U << LAYER_SYSCALL || memchr(set->has, true, sizeof set->has))
		syscall_set_add_unknown(set);
}

/* The message is worded as in strace. */
static void paths_settle(struct settings *settings)
{
	VEC_FOR_EACH (path, &settings->paths) {
		const char *resolved = files_add_path(&settings->narrow.files, *path);

		if (resolved && access(*path, F_OK) == 0 &&
		    !(settings->output.quiet & QUIET_PATH_RESOLUTION))
			diag_warn("Requested path \"%s\" resolved into \"%s\"", *path, resolved);
	}
}

void settings_parse(struct settings *settings, int argc, char **argv)
{
	*settings = (struct settings){
		.trace = { .use_fast = true, .output_fd = -1 },
		.narrow = { .depth = UINT32_MAX, .statuses = STATUS_ALL, .signals = UINT64_MAX },
		.output = { .style.string_limit = DEFAULT_STRING_LIMIT,
			    .column = DEFAULT_COLUMN,
			    .signals = UINT64_MAX },
		.format = formats,
		.table.order = MEASURE_TOTAL,
	};
	syscall_set_parse(&settings->call_styles.abbreviated, "all");
	settings->call_styles.deep = settings->call_styles.abbreviated;
	settings->trace.command = options_read(settings, argc, argv);
	if (settings->layers & 1U << LAYER_SYSCALL)
		unknown_calls_settle(settings);
	conflicts_check(settings);
	settings->output.drops_moved_entry = !(settings->narrow.statuses & STATUS_DETACHED);
	reporting_settle(settings);
	query_settle(settings);
	needs_settle(settings);
	settings->trace.runs_free = needs_no_stops(settings);
	paths_settle(settings);
	settings->output.separately &= settings->output.path != NULL;
	settings->output.graph = settings->format->traits & FORMAT_GRAPH;
	unheeded_tell(settings);
}
