/*
 * Events pass through the stages in this order.
 *
 *	events --> context --+--> window --> narrow --+--> saving
 *	                     |                        +--> the format
 *	                     |                        +--> summary, aggregates
 *	                     |                        +--> reports
 *	                     +--> notices
 *
 * A stage that the options do not call for is left out.
 */
#include "cli/stages.h"

#include <unistd.h>

#include "cli/destination.h"
#include "cli/flight.h"
#include "cli/query.h"
#include "cli/saving.h"
#include "core/base/diag.h"
#include "show/decode/payload.h"
#include "show/filter/fanout.h"
#include "show/filter/limit.h"
#include "show/format/context.h"
#include "show/format/crashes.h"
#include "show/format/hints.h"
#include "show/format/notices.h"

static struct fanout before_filter, after_filter;
static struct context *context;

/* What is saved must serve whichever of -v and -y it is loaded with. */
static struct style gathered_style;

static struct writer printed;
static bool printed_is_taken;

/* Each stage closes its own descriptor, but none closes stderr. */
static struct writer printed_next(void)
{
	struct writer writer = printed;

	if (printed_is_taken && writer.fd > STDERR_FILENO)
		writer.fd = destination_duplicate(writer.fd, writer.name);
	printed_is_taken = true;
	return writer;
}

static bool prints_calls(const struct settings *settings)
{
	return settings->summary != SUMMARY_ONLY && !query_hides_calls(settings);
}

void stages_add_plan_needs(const struct settings *settings, struct plan_needs *needs,
			   struct syscall_set *stops)
{
	const struct style *style = &settings->output.style;
	const struct files *files = &settings->narrow.files;

	needs->data |= prints_calls(settings) && !(settings->format->traits & FORMAT_TOTALS);
	needs->verbose |= style->verbose || style->by_call;
	needs->fd_paths |= style->fd_paths;
	needs->string_limit = MAX(needs->string_limit, style->string_limit);
	payload_add_calls(&settings->dumps, stops);
	/* Commands are kept whole, whatever -s says, by whatever may come to name a process. */
	if (settings->save_path || settings->reports.kinds.count || settings->last_size ||
	    format_is_export(settings->format))
		stops->has[ABI_NATIVE][syscall_number(ABI_NATIVE, "execve")] = true;
	if (settings->save_path)
		needs->data = needs->verbose = needs->fd_paths = true;
	if (files->is_active)
		needs->data = needs->verbose = true;
	needs->fd_paths |= files->patterns.count > 0;
}

static void add_printers(struct settings *settings, const struct run_info *run_info)
{
	struct output_options *output = &settings->output;
	struct consumer *calls = NULL;

	printed = destination_of_output(settings);
	output->palette = destination_palette(settings->color, printed.fd);
	if (prints_calls(settings)) {
		settings->trace.output_fd = printed.fd;
		calls = settings->format->create(output, printed_next().fd);
	}
	settings->table.layered = output->nested;
	settings->table.system_times = run_info->system_times && !settings->wall_clock;
	settings->table.json = settings->format->traits & FORMAT_JSON;
	query_add_printers(settings, calls, printed_next, &after_filter);
}

/* As in strace, a trace that is not watched on stderr goes without some messages. */
static void quiet_settle(struct settings *settings)
{
	bool to_file =
		settings->output.path || settings->save_path || settings->reports.kinds.count;

	if (settings->quiet_given)
		return;
	if (to_file)
		settings->output.launch_quiet = QUIET_PERSONALITY;
	if (to_file ? !settings->trace.pids.count : !(settings->format->traits & FORMAT_TEXTUAL))
		settings->output.quiet = QUIET_ATTACH;
	if (settings->trace.freeze.is_alone ||
	    (window_is_active(&settings->window) && !settings->trace.pids.count))
		settings->output.quiet = QUIET_ATTACH;
}

/*
 * Any output may hold what the program read and wrote. Only what strace writes too is left to the
 * umask, since scripts count on that.
 */
static bool is_like_strace(const struct settings *settings)
{
	return (settings->format->traits & FORMAT_TEXTUAL) && !settings->output.nested &&
	       !settings->reports.kinds.count && !query_aggregates(settings);
}

static void limit_reached(void)
{
	diag_warn("System call limit has been reached, detaching tracees");
	trace_request_end();
}

struct consumer *stages_build(struct settings *settings, const struct run_info *run_info)
{
	struct output_options *output = &settings->output;
	struct saving *saving = NULL;

	quiet_settle(settings);
	output->nested = output->graph || (run_info->layers & ~(1U << LAYER_SYSCALL));
	output->is_private = !is_like_strace(settings);
	output->has_kernel_calls = run_info->layers & (1U << LAYER_EVENT | 1U << LAYER_KFUNC);
	output->context = context = context_new(output->stacks);
	context->utc_offset = run_info->utc_offset;
	context->wants_names = settings->save_path || format_is_export(settings->format);
	gathered_style = output->style;
	query_start(settings, run_info, context, &before_filter);
	/* Before saving, which keeps the captured data that reports ask for. */
	if (settings->reports.kinds.count)
		fanout_add(&after_filter, reports_new(&settings->reports, run_info, &output->style,
						      destination_of_output(settings)));
	if (settings->save_path) {
		gathered_style.verbose = gathered_style.fd_paths = true;
		gathered_style.by_call = NULL;
		saving = saving_new(run_info, destination_of_save(settings->save_path),
				    &gathered_style, context);
		fanout_add(&after_filter, &saving->consumer);
	}
	if ((!settings->save_path || output->path || query_aggregates(settings)) &&
	    !settings->reports.kinds.count)
		add_printers(settings, run_info);
	if (settings->last_size)
		flight_insert(settings, &gathered_style, &after_filter);
	if (settings->syscall_limit)
		fanout_add(&after_filter, limit_new(settings->syscall_limit,
						    output->quiet & QUIET_ATTACH ? trace_request_end
										 : limit_reached));

	struct consumer *narrow =
		narrow_new(&settings->narrow, &gathered_style, fanout_consumer(&after_filter));

	narrow = window_new(&settings->window,
			    (struct window_needs){ &gathered_style, &settings->narrow.files,
						   &context->utc_offset },
			    narrow);
	if (saving && narrow == &saving->consumer && !output->stacks && !gathered_style.pid_names &&
	    !settings->trace.fd_details && !before_filter.stages.count)
		settings->trace.shortcut = &saving->shortcut;
	fanout_add(&before_filter, narrow);
	if (!(output->quiet & QUIET_ATTACH))
		fanout_add(&before_filter, notices_new(settings->trace.daemonize));
	if (!settings->load_path && !settings->trace.follow && output->quiet != QUIET_ALL)
		fanout_add(&before_filter, crashes_new());

	struct consumer *hints = isatty(STDERR_FILENO) && output->quiet != QUIET_ALL
					 ? hints_new(&settings->trace.syscalls, run_info->machine)
					 : NULL;

	if (hints)
		fanout_add(&before_filter, hints);
	query_finish(&before_filter);
	context->next = fanout_consumer(&before_filter);
	return output->clock || output->stacks || window_is_active(&settings->window) ||
			       context->wants_names
		       ? &context->consumer
		       : context->next;
}
