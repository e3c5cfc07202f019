#include "show/report/reports.h"

#include "core/base/text.h"
#include "show/decode/decode.h"
#include "show/report/env/env.h"
#include "show/report/files/files.h"
#include "show/report/hang/hang.h"
#include "show/report/leaks/leaks.h"
#include "show/report/net/net.h"
#include "show/report/procs/procs.h"
#include "show/report/time/time.h"

const struct report_kind *const report_kinds[] = {
	&files_report, &procs_report, &net_report,  &env_report,
	&time_report,  &leaks_report, &hang_report, NULL,
};

_Static_assert(ARRAY_LENGTH(report_kinds) <= REPORT_SLOTS + 1, "each report needs a slot");

struct reports {
	struct consumer consumer;
	struct report_options options;
	struct run_info run_info;
	struct style style;
	struct writer writer;
	struct processes processes;
	VEC(struct report *) running;
	bool has_losses, has_births;
};

void report_add_syscalls(const struct report_needs *needs, bool with_optional,
			 struct syscall_set *set)
{
	const char *sets[] = { needs->syscalls, needs->descriptors ? descriptor_calls : NULL,
			       with_optional ? needs->optional : NULL };
	struct syscall_set more;

	for (size_t i = 0; i < ARRAY_LENGTH(sets); i++) {
		if (!sets[i])
			continue;
		syscall_set_parse(&more, sets[i]);
		syscall_set_join(set, &more);
	}
}

const char *report_lacking_syscall(const struct report_needs *needs, bool with_optional,
				   const struct run_info *run_info)
{
	const struct syscall_set *saved = run_info->syscalls;
	struct syscall_set needed = { 0 };
	enum abi abi = run_info->machine;

	report_add_syscalls(needs, with_optional, &needed);
	for (int number = 0; saved && number < SYSCALL_LIMIT; number++)
		if (needed.has[abi][number] && !saved->has[abi][number] &&
		    syscall_name(abi, number))
			return syscall_name(abi, number);
	return NULL;
}

static void reports_drop(struct file_watcher *watcher, struct open_file *file)
{
	struct reports *reports = CONTAINER_OF(watcher, struct reports, processes.watcher);

	VEC_FOR_EACH (report, &reports->running)
		if ((*report)->drop)
			(*report)->drop(*report, file);
}

static void reports_print(struct reports *reports)
{
	const struct report_options *options = &reports->options;
	struct answer answer = { &reports->writer.buf, .json = options->json, .top = options->top };

	for (size_t i = 0; i < reports->running.count; i++) {
		struct report *report = reports->running.items[i];

		answer_begin(&answer, options->kinds.items[i]->name, options->kinds.count > 1);
		report->print(report, &answer);
		if (reports->has_losses)
			answer_note(&answer,
				    "some events are missing, so this is not the whole run");
		if (reports->has_births && !reports->run_info.follows)
			answer_note(&answer,
				    "this run was saved without -f, so what its children and "
				    "threads did is unknown");
		if (reports->run_info.is_narrowed)
			answer_note(&answer, "only the calls that passed the filters are counted");
	}
	writer_close(&reports->writer);
}

static void reports_take(struct consumer *self, const struct event *event)
{
	struct reports *reports = (struct reports *)self;
	struct processes *processes = &reports->processes;

	/* What a report reads at a call's exit may be had only at its entry. */
	if (event->captured->live_reader)
		decode_gather(processes->style, event);

	struct event_context *context = processes_before(processes, event);
	bool is_birth = context->has_succeeded && (starts_with(context->syscall, "clone") ||
						   strstr(context->syscall, "fork"));

	VEC_FOR_EACH (report, &reports->running)
		(*report)->take(*report, context);
	processes_after(processes);
	reports->has_losses |= event->type == EVENT_LOST;
	reports->has_births |= is_birth;
	if (event->type == EVENT_END)
		reports_print(reports);
}

struct consumer *reports_new(const struct report_options *options, const struct run_info *run_info,
			     const struct style *style, struct writer writer)
{
	struct reports *reports = xmalloc(sizeof *reports);

	*reports = (struct reports){
		.consumer = { reports_take, NULL },
		.options = *options,
		.run_info = *run_info,
		.style = *style,
		.writer = writer,
		.processes = { .style = &reports->style, .watcher = { reports_drop } },
	};
	/* A saved run has strings up to its own limit, and no further. */
	if (options->is_loaded)
		reports->style.string_limit = run_info->string_limit;
	VEC_FOR_EACH (kind, &options->kinds) {
		struct report *report = (*kind)->create();

		report->slot = reports->running.count;
		report->run_info = &reports->run_info;
		report->wants_stacks = options->stacks;
		report->is_loaded = options->is_loaded;
		report->lacks_calls = report_lacking_syscall(&(*kind)->needs, true, run_info);
		reports->processes.has_descriptors |= (*kind)->needs.descriptors;
		VEC_PUSH(&reports->running, report);
	}
	return &reports->consumer;
}
