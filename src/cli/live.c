#include "cli/live.h"

#include "capture/keeper/front.h"
#include "capture/kernel/kernel.h"
#include "capture/patch/fast.h"
#include "capture/probe/probe.h"
#include "cli/guarded.h"
#include "cli/query.h"
#include "cli/reporting.h"
#include "cli/run_info.h"
#include "cli/stages.h"
#include "core/base/diag.h"
#include "core/base/proc_id.h"
#include "show/decode/payload.h"

static const struct files *files;

static bool admits_faults(const struct event *entry)
{
	return (!files->is_active || files_concern(files, entry->call)) &&
	       query_admits_faults(entry);
}

static struct plan_needs needs_of_stages(const struct settings *settings)
{
	static struct syscall_set stopping;
	const struct style *style = &settings->output.style;
	bool wants_all = settings->save_path || files->is_active;

	payload_add_calls(&settings->dumps, &stopping);
	return (struct plan_needs){
		.data = wants_all ||
			(settings->summary != SUMMARY_ONLY && !query_hides_calls(settings) &&
			 !(settings->format->traits & FORMAT_TOTALS)),
		.verbose = wants_all || style->verbose || style->by_call,
		.fd_paths = style->fd_paths || settings->save_path || files->patterns.count,
		.allocation_sites = settings->trace.allocation_sites,
		.string_limit = style->string_limit,
		.stops = &stopping,
		.symbol_stops = reporting_add_stops(settings, &stopping),
	};
}

int live_run(struct settings *settings)
{
	proc_id_require();

	struct trace_options *trace = &settings->trace;
	struct run_info run_info = run_info_of_live(settings);

	files = &settings->narrow.files;
	trace->system_times = run_info.system_times;
	trace->admits = admits_faults;
	trace->outlast_signals = trace->command && (settings->output.path || settings->save_path ||
						    settings->reports.kinds.count);
	settings->window.closed = trace->command ? NULL : trace_request_end;

	kernel_enable(&settings->kernel, trace);
	kernel_visit_symbols(query_learn_symbol);

	struct consumer *stages = guarded_stages(stages_build(settings, &run_info), trace);
	struct plan_needs needs = needs_of_stages(settings);

	query_widen_needs(&needs);
	if (trace->chaos)
		diag_warn("chaos seed %ju", (uintmax_t)trace->chaos_seed);
	probe_enable(&settings->probes, trace->stacks > 0);
	fast_enable(trace, &needs);

	int status = front_run(trace, stages);

	if (trace->chaos && trace->command && status)
		diag_warn("the command failed; --chaos=%ju deals the same delays again",
			  (uintmax_t)trace->chaos_seed);
	return status;
}
