/*
 * What system calls have is known beforehand, so with those alone a field that none has is refused
 * at once. What functions have is known only as they are met, so with others it is told at the end.
 */
#include "cli/query.h"

#include <stdlib.h>

#include "cli/mistake.h"
#include "core/base/diag.h"
#include "core/event/call.h"
#include "show/decode/decode.h"
#include "show/query/vocabulary.h"
#include "show/report/summary/period.h"
#include "show/report/summary/tally.h"

enum { KEY_REACH = 256 }; /* Of a string that calls are grouped by, unless -s is larger. */

static struct {
	const struct settings *settings;
	const struct context *context;
	struct lens lens;
	struct condition *where, *stop_when;
	struct tally_options tally;
	struct period_options period;
	struct consumer *period_stage;
	VEC(struct selector *) fields; /* All that are named. */
	struct syscall_set syscalls;   /* Those that the user asked for. */
	struct vocabulary vocabulary;
	bool has_other_layers, saves_names;
	char *halt_name;
} query;

static struct condition *condition_read(struct given given)
{
	struct mistake mistake = { 0 };
	struct condition *condition = given.value ? condition_parse(given.value, &mistake) : NULL;

	mistake_show(given, mistake, true);
	if (!condition)
		return NULL;
	VEC_FOR_EACH (test, &condition->tests) {
		VEC_PUSH(&query.fields, &test->field);
		if (test->operand.kind == OPERAND_FIELD)
			VEC_PUSH(&query.fields, &test->operand.field);
	}
	return condition;
}

static selectors fields_read(struct given given, bool is_list)
{
	selectors fields = { 0 };

	for (size_t at = 0; given.value; at++) {
		at += strspn(given.value + at, " ");

		size_t length = selector_length(given.value + at);

		VEC_PUSH(&fields, selector_new(given.value, at, length));
		at += length + strspn(given.value + at + length, " ");
		if (length && !given.value[at])
			break;
		if (!length || !is_list || given.value[at] != ',')
			mistake_show(
				given,
				(struct mistake){ xstrdup(is_list ? "give fields, as in name,errno"
								  : "give one field, as in dur"),
						  at },
				true);
	}
	VEC_FOR_EACH (field, &fields) {
		field->reach = is_list ? KEY_REACH : 0;
		VEC_PUSH(&query.fields, field);
	}
	return fields;
}

static void conflicts_refuse(const struct settings *settings)
{
	bool aggregates = query_aggregates(settings);

	if (aggregates && (format_is_export(settings->format) || settings->reports.kinds.count))
		diag_fail("--count-by, --sum and --hist have no place in %s; --save the run, and "
			  "--load it once for each",
			  settings->reports.kinds.count ? "a --report" : "this --format");
	if (aggregates && settings->output.separately && settings->output.path)
		diag_fail("--count-by, --sum and --hist make one table, and -ff a file for each "
			  "thread; use -f");
	if (settings->query.interval_ns && !aggregates && settings->summary == SUMMARY_NONE)
		diag_fail("--interval has nothing to print; add -c, --count-by, --sum or --hist");
	if (settings->query.interval_ns && settings->last_size)
		diag_fail(
			"--interval prints as time goes, and --last holds all back; leave one out");
	if (settings->query.stop_when && settings->load_path)
		diag_fail("--stop-when acts on a running program; with --load, use --where");
	if (settings->query.stop_when && settings->trace.kill_on_exit)
		diag_fail("--kill-on-exit would kill what --stop-when leaves; leave one out");
}

/* A saved run's duration counts from where it is first shown. */
static void duration_to_window(struct settings *settings)
{
	struct window_options *window = &settings->window;

	if (window->until.kind)
		diag_fail("--duration and --until both end a saved run; leave one out");
	window->until = (struct bound){ window->since.kind ? window->since.kind : BOUND_OFFSET,
					window->since.time_ns + settings->trace.duration_ns };
}

void query_settle(struct settings *settings)
{
	const struct query_options *texts = &settings->query;

	conflicts_refuse(settings);
	query.where = condition_read((struct given){ "--where", texts->where });
	query.stop_when = condition_read((struct given){ "--stop-when", texts->stop_when });
	query.tally.keys = fields_read((struct given){ "--count-by", texts->count_by }, true);
	query.tally.sum = fields_read((struct given){ "--sum", texts->sum }, false).items;
	query.tally.hist = fields_read((struct given){ "--hist", texts->hist }, false).items;
	settings->narrow.where = query.where;
	settings->narrow.lens = query.tally.lens = &query.lens;
	if (settings->trace.duration_ns && settings->load_path)
		duration_to_window(settings);
}

void query_add_needs(const struct settings *settings, struct needs *needs)
{
	/* A table must not land in the middle of a line. */
	needs->whole_lines |= settings->query.interval_ns && settings->summary == SUMMARY_TOO;
}

static void words_check(bool is_fatal)
{
	const struct query_options *texts = &query.settings->query;
	const struct vocabulary *vocabulary = &query.vocabulary;

	if (query.where)
		mistake_show((struct given){ "--where", texts->where },
			     vocabulary_check(vocabulary, query.where), is_fatal);
	if (query.stop_when && !query.halt_name)
		mistake_show((struct given){ "--stop-when", texts->stop_when },
			     vocabulary_check(vocabulary, query.stop_when), is_fatal);
	VEC_FOR_EACH (field, &query.tally.keys)
		mistake_show((struct given){ "--count-by", texts->count_by },
			     vocabulary_check_field(vocabulary, field, false), is_fatal);
	if (query.tally.sum)
		mistake_show((struct given){ "--sum", texts->sum },
			     vocabulary_check_field(vocabulary, query.tally.sum, true), is_fatal);
	if (query.tally.hist)
		mistake_show((struct given){ "--hist", texts->hist },
			     vocabulary_check_field(vocabulary, query.tally.hist, true), is_fatal);
}

static void doubts_tell(const char *option, const struct condition *condition)
{
	if (condition && condition->doubts)
		diag_warn("%s: %ju call%s passed over, since not all of '%s' was captured; give %s",
			  option, (uintmax_t)condition->doubts,
			  condition->doubts == 1 ? " was" : "s were", condition->doubted,
			  query.settings->load_path ? "this condition, or a larger -s, to --save"
						    : "a larger -s");
}

static void halt_consider(const struct event *event)
{
	const struct call *call = event->call;
	bool is_entry = event->type == EVENT_ENTER;

	if (query.halt_name || (!call->symbol && !syscall_set_has(&query.syscalls, call->abi,
								  call_effective_number(call))))
		return;
	if (is_entry ? condition_judge(query.stop_when, &query.lens, event, AT_ENTRY) != RULING_YES
		     : (call->end != CALL_RETURNED && call->end != CALL_PASSED) ||
			       !condition_holds(query.stop_when, &query.lens, event))
		return;
	query.halt_name = xstrdup(decode_name(call));
	trace_request_halt(event->tid, query.halt_name, is_entry);
}

/* The event that told of a thread's new name may be dropped, so each call that is saved has it. */
static void name_attach(const struct event *event)
{
	const char *name = context_thread_name(query.context, event->tid);
	uint8_t attribute[sizeof(int32_t) + THREAD_NAME_SIZE] = { 0 };

	if (!name)
		return;
	memcpy(attribute + sizeof(int32_t), name, strlen(name) + 1);
	captured_add(event->captured, &(struct chunk){ .bytes = attribute,
						       .size = sizeof(int32_t) + strlen(name),
						       .attribute = ATTRIBUTE_PID,
						       .phase = AT_ENTRY });
}

void query_learn_symbol(const struct symbol *symbol)
{
	VEC_REACH(&query.vocabulary.symbols, symbol->id);
	query.vocabulary.symbols.items[symbol->id] = symbol;
}

static void watch_call(const struct event *event)
{
	if (event->call->symbol)
		query_learn_symbol(event->call->symbol);
	/* The aggregates may get the call late, and what they read is to be saved too. */
	if (event->captured->live_reader && !event->captured->is_past)
		tally_gather(&query.tally, event);
	if (query.saves_names && event->type == EVENT_ENTER)
		name_attach(event);
	if (query.stop_when)
		halt_consider(event);
}

static void watch_take(struct consumer *self, const struct event *event)
{
	(void)self;
	if (event->type == EVENT_ENTER || event->type == EVENT_EXIT)
		watch_call(event);
}

static void verdict_take(struct consumer *self, const struct event *event)
{
	(void)self;
	if (event->type != EVENT_END)
		return;
	if (query.has_other_layers)
		words_check(false);
	doubts_tell("--where", query.where);
	doubts_tell("--stop-when", query.stop_when);
	if (query.stop_when && !query.halt_name)
		diag_warn("--stop-when: no traced call met the condition, so nothing was stopped");
}

static const char *thread_name(int32_t tid)
{
	return context_thread_name(query.context, tid);
}

/* A thread renames itself with prctl, which is therefore traced, and dropped if not asked for. */
static void names_follow(struct settings *settings, struct context *context)
{
	context->wants_names = true;
	query.saves_names = settings->save_path && !settings->output.style.pid_translation;
	if (settings->load_path)
		return;
	settings->narrow.syscalls = &query.syscalls;
	for (enum abi abi = 0; abi < ABI_COUNT; abi++)
		settings->trace.syscalls.has[abi][syscall_number(abi, "prctl")] = true;
}

void query_start(struct settings *settings, const struct run_info *run_info,
		 struct context *context, struct fanout *before_filter)
{
	static struct consumer watch = { .take = watch_take };

	query.settings = settings;
	query.context = context;
	query.lens = (struct lens){ settings->output.style.string_limit,
				    settings->load_path ? run_info->string_limit : 0, thread_name };
	query.syscalls = settings->trace.syscalls;
	query.vocabulary.syscalls = &query.syscalls;
	query.vocabulary.machine = run_info->machine;
	query.vocabulary.lacks_unfired =
		settings->load_path && (run_info->layers & 1U << LAYER_EVENT);
	if (query.where)
		condition_bind(query.where, run_info->machine);
	query.has_other_layers = run_info->layers & ~(1U << LAYER_SYSCALL);
	if (!query.fields.count)
		return;
	if (!query.has_other_layers)
		words_check(true);
	VEC_FOR_EACH (field, &query.fields)
		if ((*field)->source == SOURCE_COMM)
			names_follow(settings, context);
	fanout_add(before_filter, &watch);
}

void query_finish(struct fanout *before_filter)
{
	static struct consumer verdict = { .take = verdict_take };

	if (query.fields.count)
		fanout_add(before_filter, &verdict);
}

bool query_admits_faults(const struct event *entry)
{
	static bool has_warned;
	enum ruling ruling = query.where
				     ? condition_judge(query.where, &query.lens, entry, AT_ENTRY)
				     : RULING_YES;

	if (ruling == RULING_OPEN && !has_warned) {
		has_warned = true;
		diag_warn("--where can't be decided before %s is made, so such calls are not "
			  "tampered with; test only what a call is given",
			  decode_name(entry->call));
	}
	return ruling == RULING_YES;
}

static bool where_counts(const struct event *event)
{
	return !event->call->symbol ||
	       condition_judge(query.where, &query.lens, event, AT_EXIT) == RULING_YES;
}

static bool tally_counts(const struct event *event)
{
	return narrow_admits_outcome(&query.settings->narrow, event->call) &&
	       (!query.where || where_counts(event));
}

static uint64_t period_tick(uint64_t time_ns)
{
	return period_advance(query.period_stage, time_ns);
}

void query_add_printers(struct settings *settings, struct consumer *calls,
			struct writer (*writer_next)(void), struct fanout *after_filter)
{
	query.period = (struct period_options){
		.length_ns = settings->query.interval_ns,
		.limit_ns = settings->load_path && settings->window.since.kind
				    ? 0
				    : settings->trace.duration_ns,
		.json = settings->table.json,
		.calls = calls,
	};
	if (settings->query.interval_ns) {
		query.period_stage = period_new(&query.period, writer_next());
		settings->trace.tick = period_tick;
		fanout_add(after_filter, query.period_stage);
	}
	if (calls)
		fanout_add(after_filter, calls);
	if (settings->summary != SUMMARY_NONE) {
		settings->table.counts = query.where ? where_counts : NULL;
		query.period.summary = summary_new(settings->table, writer_next());
		fanout_add(after_filter, query.period.summary);
	}
	if (query_aggregates(settings)) {
		query.tally.json = settings->table.json;
		query.tally.top = settings->reports.top ? settings->reports.top : SIZE_MAX;
		query.tally.counts = tally_counts;
		query.period.tally = tally_new(&query.tally, writer_next());
		fanout_add(after_filter, query.period.tally);
	}
}

void query_add_plan_needs(struct plan_needs *needs)
{
	VEC_FOR_EACH (entry, &query.fields) {
		const struct selector *field = *entry;

		if (field->source != SOURCE_DECODED)
			continue;
		needs->data = needs->verbose = true;
		needs->fd_paths |= field->descriptor != NULL;
		if (query.has_other_layers || vocabulary_cuts(&query.vocabulary, field))
			needs->string_limit = MAX(needs->string_limit, field->reach);
	}
}
