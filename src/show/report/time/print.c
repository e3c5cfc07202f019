#include <stdlib.h>

#include "show/report/time/time.h"

enum {
	TOTALS_SHOWN = 8,
	STINTS_SHOWN = 4,
	ITEMS_SHOWN = 3,
	CALLS_SHOWN = 5,
	CALL_WIDTH = 160,
	BRIEF_NS = 100 * 1000 * 1000, /* A program that gets less than this is mostly its start. */
	BRIEF_COUNT_MIN = 5,
	PERCENT = 100,
};

static const struct {
	const char *name;
	const char *alone, *before; /* In text, without a `what` and with one. */
} kinds[] = {
	[CAUSE_RUNNING] = { "running", "running", "" },
	[CAUSE_STARTING] = { "starting", "in fork, exec and exit", "" },
	[CAUSE_FILE] = { "file", "at various files", "at the file " },
	[CAUSE_PEER] = { "peer", "waiting for a peer", "waiting for " },
	[CAUSE_PIPE] = { "pipe", "waiting on a pipe", "waiting on a pipe " },
	[CAUSE_LOCK] = { "lock", "waiting on various locks", "waiting on the lock " },
	[CAUSE_THREAD] = { "thread", "waiting for a thread to end", "" },
	[CAUSE_CHILD] = { "child", "waiting for a child", "waiting for its child " },
	[CAUSE_SLEEP] = { "sleep", "asleep", "asleep on " },
	[CAUSE_SIGNAL] = { "signal", "waiting for a signal", "" },
	[CAUSE_STOPPED] = { "stopped", "stopped", "" },
	[CAUSE_TRACING] = { "tracing", "held up by tracing", "" },
	[CAUSE_UNKNOWN] = { "unknown", "unknown: in its own code, or in calls that were left out",
			    "" },
	[CAUSE_OTHER] = { "other", "waiting", "waiting in " },
};

/* A sum over the stints of one program. */
struct total {
	struct time_item item;
	const char *program;
	uint64_t stints;
};

static void total_add(struct ledger *totals, const struct stint *stint,
		      const struct time_item *item)
{
	char *key = xasprintf("%p %d %s", (const void *)stint->program, item->kind, item->what);
	struct total *total = ledger_record(totals, key, sizeof *total);

	free(key);
	total->program = stint->program;
	total->stints++;
	total->item =
		(struct time_item){ item->kind, item->what, total->item.time_ns + item->time_ns,
				    total->item.share_ns + item->share_ns,
				    total->item.calls + item->calls };
}

static int total_compare(const void *one, const void *other)
{
	return larger_first((*(struct total *const *)one)->item.share_ns,
			    (*(struct total *const *)other)->item.share_ns);
}

static int stint_compare(const void *one, const void *other)
{
	return larger_first((*(struct stint *const *)one)->share_ns,
			    (*(struct stint *const *)other)->share_ns);
}

static double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? PERCENT * (double)part / (double)whole : 0;
}

static void cause_print(const struct time_item *item, struct answer *answer)
{
	buf_text(answer->out, item->what[0] ? kinds[item->kind].before : kinds[item->kind].alone);
	answer_text(answer, item->what);
}

static void item_print_json(const struct time_item *item, struct answer *answer)
{
	answer_string(answer, "cause", kinds[item->kind].name);
	answer_string(answer, "what", item->what[0] ? item->what : NULL);
	answer_number(answer, "share_ns", (int64_t)item->share_ns);
	answer_number(answer, "time_ns", (int64_t)item->time_ns);
	answer_number(answer, "calls", (int64_t)item->calls);
}

static void total_print(const struct total *total, uint64_t wall_ns, struct answer *answer)
{
	if (answer->json) {
		answer_open(answer, "time_share");
		answer_string(answer, "program", total->program);
		answer_number(answer, "runs", (int64_t)total->stints);
		item_print_json(&total->item, answer);
		answer_close(answer);
		return;
	}
	buf_printf(answer->out, "  %3.0f%% %8s  ", percent_of(total->item.share_ns, wall_ns),
		   duration_text(total->item.share_ns).text);
	answer_text(answer, total->program);
	if (total->stints > 1)
		buf_printf(answer->out, " (%s)", count_text(total->stints, "run").text);
	buf_char(answer->out, ' ');
	cause_print(&total->item, answer);
	buf_char(answer->out, '\n');
}

static void totals_print(const struct time_accounts *accounts, struct answer *answer)
{
	static struct ledger totals;
	size_t large = 0;

	VEC_FOR_EACH (stint, &accounts->stints)
		VEC_FOR_EACH (item, &(*stint)->ranked)
			if (item->share_ns)
				total_add(&totals, *stint, item);
	ledger_sort(&totals, total_compare);
	VEC_FOR_EACH (total, &totals.records)
		large += ((struct total *)*total)->item.share_ns >= accounts->wall_ns / PERCENT;

	size_t shown = answer_shown(answer, totals.records.count, MIN(large, TOTALS_SHOWN));

	answer_heading(answer, "Where it went:");
	for (size_t i = 0; i < shown; i++)
		total_print(totals.records.items[i], accounts->wall_ns, answer);
	answer_more(answer, totals.records.count - shown);
}

/* No single line of the lists would show that the time went into starting many programs. */
static void brief_print(const struct time_accounts *accounts, struct answer *answer)
{
	static struct ledger programs;
	uint64_t count = 0, share_ns = 0;

	VEC_FOR_EACH (stint, &accounts->stints) {
		if ((*stint)->share_ns >= BRIEF_NS)
			continue;
		count++;
		share_ns += (*stint)->share_ns;
		total_add(&programs, *stint,
			  &(struct time_item){ .what = "", .share_ns = (*stint)->share_ns });
	}
	if (count < BRIEF_COUNT_MIN || share_ns < accounts->wall_ns / 4)
		return;
	ledger_sort(&programs, total_compare);
	buf_printf(answer->out, "%.0f%% of it went to %ju short runs of programs:",
		   percent_of(share_ns, accounts->wall_ns), (uintmax_t)count);
	for (size_t i = 0; i < MIN(programs.records.count, STINTS_SHOWN); i++) {
		const struct total *total = programs.records.items[i];

		buf_printf(answer->out, "%s %ju ", i ? "," : "", (uintmax_t)total->stints);
		answer_text(answer, total->program);
	}
	buf_text(answer->out, programs.records.count > STINTS_SHOWN ? ", ...\n" : ".\n");
}

static void schedule_print_json(const struct schedule_attribute *schedule, struct answer *answer)
{
	answer_number(answer, "cpu_ns", (int64_t)schedule->cpu_ns);
	answer_number(answer, "queued_ns", (int64_t)schedule->queued_ns);
	answer_number(answer, "stops", (int64_t)schedule->stops);
	answer_number(answer, "held_ns", (int64_t)schedule->held_ns);
}

static void stint_print_json(const struct stint *stint, bool has_schedule, struct answer *answer)
{
	answer_open(answer, "time_process");
	answer_number(answer, "pid", stint->pid);
	if (stint->parent_pid)
		answer_number(answer, "ppid", stint->parent_pid);
	answer_string(answer, "program", stint->program);
	answer_number(answer, "threads", stint->threads);
	answer_number(answer, "wall_ns", (int64_t)(stint->end_ns - stint->start_ns));
	answer_number(answer, "thread_ns", (int64_t)stint->thread_ns);
	answer_number(answer, "share_ns", (int64_t)stint->share_ns);
	if (has_schedule)
		schedule_print_json(&stint->schedule, answer);
	answer_nest(answer, "causes", '[');
	VEC_FOR_EACH (item, &stint->ranked) {
		answer_nest(answer, NULL, '{');
		item_print_json(item, answer);
		answer_unnest(answer, '}');
	}
	answer_unnest(answer, ']');
	answer_close(answer);
}

static void stint_print(const struct stint *stint, struct answer *answer)
{
	size_t shown = answer_shown(answer, stint->ranked.count, ITEMS_SHOWN);
	struct buf *out = answer->out;

	buf_printf(out, "  %d ", stint->pid);
	answer_text(answer, stint->program);
	buf_printf(out, ": %s", duration_text(stint->end_ns - stint->start_ns).text);
	if (stint->threads > 1)
		buf_printf(out, "; %s summed over %u threads", duration_text(stint->thread_ns).text,
			   stint->threads);
	if (stint->schedule.cpu_ns)
		buf_printf(out, "; CPU %s", duration_text(stint->schedule.cpu_ns).text);
	buf_char(out, '\n');
	for (size_t i = 0; i < shown; i++) {
		const struct time_item *item = &stint->ranked.items[i];

		if (!answer->top && item->time_ns < stint->thread_ns / PERCENT)
			break;
		buf_printf(out, "  %13s  ", duration_text(item->time_ns).text);
		cause_print(item, answer);
		if (item->calls > 1)
			buf_printf(out, " (%s)", count_text(item->calls, "call").text);
		buf_char(out, '\n');
	}
}

/* The first process stays first, since it is the one that was asked about. */
static void stints_print(struct time_accounts *accounts, struct answer *answer)
{
	size_t count = accounts->stints.count, shown = answer_shown(answer, count, STINTS_SHOWN);

	if (count > 1)
		qsort(accounts->stints.items + 1, count - 1, sizeof(struct stint *), stint_compare);
	answer_heading(answer, "Processes:");
	for (size_t i = 0; i < shown; i++) {
		if (answer->json)
			stint_print_json(accounts->stints.items[i], accounts->has_schedules,
					 answer);
		else
			stint_print(accounts->stints.items[i], answer);
	}
	answer_more(answer, count - shown);
}

static void slow_call_print(const struct slow_call *call, struct answer *answer)
{
	if (answer->json) {
		answer_open(answer, "slow_call");
		answer_number(answer, "pid", call->stint->pid);
		answer_number(answer, "tid", call->tid);
		answer_string(answer, "program", call->stint->program);
		answer_number(answer, "time_ns", (int64_t)call->time_ns);
		answer_string(answer, "text", call->text);
		answer_close(answer);
		return;
	}
	buf_printf(answer->out, "  %8s  %d ", duration_text(call->time_ns).text, call->tid);
	answer_text(answer, call->stint->program);
	buf_printf(answer->out, "  %.*s%s\n", answer->top ? INT32_MAX : CALL_WIDTH, call->text,
		   !answer->top && strlen(call->text) > CALL_WIDTH ? "..." : "");
}

static void slowest_print(const struct time_accounts *accounts, struct answer *answer)
{
	size_t count = 0;

	while (count < SLOW_CALLS_KEPT && accounts->slowest[count].text &&
	       (answer->json || answer->top ||
		accounts->slowest[count].time_ns >= accounts->wall_ns / PERCENT))
		count++;
	if (count)
		answer_heading(answer, "Slowest calls:");
	for (size_t i = 0; i < count && i < answer_shown(answer, count, CALLS_SHOWN); i++)
		slow_call_print(&accounts->slowest[i], answer);
}

static struct schedule_attribute schedules_sum(const struct time_accounts *accounts)
{
	struct schedule_attribute sum = { 0 };

	VEC_FOR_EACH (stint, &accounts->stints) {
		sum.stops += (*stint)->schedule.stops;
		sum.held_ns += (*stint)->schedule.held_ns;
		sum.cpu_ns += (*stint)->schedule.cpu_ns;
		sum.queued_ns += (*stint)->schedule.queued_ns;
	}
	return sum;
}

static void whole_print_json(const struct time_accounts *accounts, struct answer *answer)
{
	struct schedule_attribute sum = schedules_sum(accounts);

	answer_open(answer, "time_total");
	answer_number(answer, "wall_ns", (int64_t)accounts->wall_ns);
	answer_number(answer, "processes", (int64_t)accounts->processes);
	answer_number(answer, "execs", (int64_t)accounts->execs);
	if (accounts->has_schedules)
		schedule_print_json(&sum, answer);
	answer_close(answer);
}

static void whole_print(const struct time_accounts *accounts, struct answer *answer)
{
	struct schedule_attribute sum = schedules_sum(accounts);

	buf_printf(answer->out, "%s of wall time, %s, %s.\n", duration_text(accounts->wall_ns).text,
		   count_text(accounts->processes, "process").text,
		   count_text(accounts->execs, "exec").text);
	brief_print(accounts, answer);
	if (!accounts->has_schedules)
		return;
	buf_printf(answer->out, "Threads had %s of CPU, and queued %s for it. ",
		   duration_text(sum.cpu_ns).text, duration_text(sum.queued_ns).text);
	buf_printf(answer->out, "Tracing held them up at least %s (%s).\n",
		   duration_text(sum.held_ns).text, count_text(sum.stops, "stop").text);
}

void time_print(struct time_accounts *accounts, struct answer *answer)
{
	(answer->json ? whole_print_json : whole_print)(accounts, answer);
	totals_print(accounts, answer);
	stints_print(accounts, answer);
	slowest_print(accounts, answer);
	if (!accounts->has_schedules)
		answer_note(answer, "this run lacks CPU times, tracing's own cost and the names of "
				    "locks; give --report=time to --save");
}
