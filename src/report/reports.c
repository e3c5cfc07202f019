#include "report/reports.h"

#include "base/text.h"
#include "decode/decode.h"
#include "report/env/env.h"
#include "report/files/files.h"
#include "report/hang/hang.h"
#include "report/leaks/leaks.h"
#include "report/net/net.h"
#include "report/procs/procs.h"
#include "report/time/time.h"

const struct report_kind *const report_kinds[] = {
	&files_report, &procs_report, &net_report,  &env_report,
	&time_report,  &leaks_report, &hang_report, NULL,
};

_Static_assert(ARRAY_LENGTH(report_kinds) <= REPORT_SLOTS + 1, "each report needs a slot");

struct reports {
	struct consumer consumer;
	struct report_options options;
	struct run_facts facts;
	struct style style;
	struct outlet outlet;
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
				   const struct run_facts *facts)
{
	const struct syscall_set *saved = facts->syscalls;
	struct syscall_set needed = { 0 };
	enum abi abi = facts->machine;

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
	struct answer answer = { &reports->outlet.buf, .json = options->json, .top = options->top };

	for (size_t i = 0; i < reports->running.count; i++) {
		struct report *report = reports->running.items[i];

		answer_begin(&answer, options->kinds.items[i]->name, options->kinds.count > 1);
		report->print(report, &answer);
		if (reports->has_losses)
			answer_note(&answer,
				    "some events are missing, so this is not the whole run");
		if (reports->has_births && !reports->facts.follows)
			answer_note(&answer,
				    "this run was saved without -f, so what its children and "
				    "threads did is unknown");
		if (reports->facts.is_narrowed)
			answer_note(&answer, "only the calls that passed the filters are counted");
	}
	outlet_close(&reports->outlet);
}

static void reports_take(struct consumer *self, const struct event *event)
{
	struct reports *reports = (struct reports *)self;
	struct processes *processes = &reports->processes;

	/* What a report reads at a call's exit may be had only at its entry. */
	if (event->evidence->witness)
		decode_gather(processes->style, event);

	struct sighting *sighting = processes_before(processes, event);
	bool is_birth = sighting->has_succeeded && (starts_with(sighting->syscall, "clone") ||
						    strstr(sighting->syscall, "fork"));

	VEC_FOR_EACH (report, &reports->running)
		(*report)->take(*report, sighting);
	processes_after(processes);
	reports->has_losses |= event->type == EVENT_LOST;
	reports->has_births |= is_birth;
	if (event->type == EVENT_END)
		reports_print(reports);
}

struct consumer *reports_new(const struct report_options *options, const struct run_facts *facts,
			     const struct style *style, struct outlet outlet)
{
	struct reports *reports = xmalloc(sizeof *reports);

	*reports = (struct reports){
		.consumer = { reports_take, NULL },
		.options = *options,
		.facts = *facts,
		.style = *style,
		.outlet = outlet,
		.processes = { .style = &reports->style, .watcher = { reports_drop } },
	};
	/* A saved run has strings up to its own limit, and no further. */
	if (options->is_loaded)
		reports->style.string_limit = facts->string_limit;
	VEC_FOR_EACH (kind, &options->kinds) {
		struct report *report = (*kind)->create();

		report->slot = reports->running.count;
		report->facts = &reports->facts;
		report->wants_stacks = options->stacks;
		report->is_loaded = options->is_loaded;
		report->lacks_calls = report_lacking_syscall(&(*kind)->needs, true, facts);
		reports->processes.has_descriptors |= (*kind)->needs.descriptors;
		VEC_PUSH(&reports->running, report);
	}
	return &reports->consumer;
}
