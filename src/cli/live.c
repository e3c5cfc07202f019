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

static const struct files *files;

static bool admits_faults(const struct event *entry)
{
	return (!files->is_active || files_concern(files, entry->call)) &&
	       query_admits_faults(entry);
}

/* What the agent has to copy: the union of what each stage will read. */
static struct plan_needs plan_needs_of(const struct settings *settings)
{
	static struct syscall_set stops;
	struct plan_needs needs = { .stops = &stops,
				    .fd_details = settings->trace.fd_details,
				    .stacks = settings->output.stacks && settings->trace.stacks };

	stages_add_plan_needs(settings, &needs, &stops);
	reporting_add_plan_needs(settings, &needs, &stops);
	query_add_plan_needs(&needs);
	return needs;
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
	trace->agent_refusal = fast_refusal(trace);

	kernel_enable(&settings->kernel, trace);
	kernel_visit_symbols(query_learn_symbol);

	struct consumer *stages = guarded_stages(stages_build(settings, &run_info), trace);
	struct plan_needs needs = plan_needs_of(settings);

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
