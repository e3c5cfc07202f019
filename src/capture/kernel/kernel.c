#include "capture/kernel/kernel.h"

#include <stdlib.h>

#include "capture/kernel/claim.h"
#include "capture/kernel/kfunc.h"
#include "capture/kernel/kprobe.h"
#include "capture/kernel/merge.h"
#include "capture/kernel/mount.h"
#include "capture/kernel/point.h"
#include "capture/kernel/sampler.h"
#include "capture/kernel/software.h"
#include "capture/kernel/stops.h"
#include "capture/kernel/tracepoint.h"
#include "core/base/diag.h"

/* Without tracefs, software events will do for a set that names nothing else. */
static bool refuse_tracepoint(const char *pattern)
{
	char *option = xasprintf("the event '%s'", pattern);

	mount_tracefs_for(option);
	free(option);
	return false;
}

static void events_select(struct nameset *set)
{
	size_t count = software_select(set);

	if (!mount_tracefs()) {
		nameset_explain_unmatched(set, refuse_tracepoint);
	} else {
#ifdef HAVE_TRACEEVENT
		count += tracepoints_select(set);
		if (count)
			stops_watch();
		if (software_counts_switches())
			stops_watch_switches();
#endif
	}
	nameset_report_unmatched(set, "kernel event", "--list=event names them all");
	if (!count && diag_has_spoken())
		exit(EXIT_FAILURE);
}

void kernel_list_events(struct nameset *set, kernel_lister *add, void *context)
{
	software_list(set, add, context);
#ifdef HAVE_TRACEEVENT
	tracepoints_list(set, add, context);
#endif
}

/* Any run clears up after those that were killed, but only one that needs tracefs mounts it. */
static void sweep(const struct kernel_options *options)
{
	bool needs_tracefs = options->events || options->kfuncs || options->kprobes.count;
	const char *mount = needs_tracefs ? mount_tracefs() : mount_usual();

	if (mount)
		claim_sweep(mount);
}

void kernel_enable(const struct kernel_options *options, const struct trace_options *trace)
{
	sweep(options);
	points_configure(trace->stacks, !trace->agent_refusal);
	if (options->events)
		events_select(options->events);
	VEC_FOR_EACH (spec, &options->kprobes)
		kprobe_add(*spec);
	if (options->kfuncs)
		kfunc_enable(options->kfuncs, trace);
	if (options->sample_hz)
		sampler_enable(options->sample_hz, trace->stacks > 1);
	merge_enable();
}

void kernel_visit_symbols(void (*visit)(const struct symbol *symbol))
{
	merge_visit_symbols(visit);
}
