/*
 * A row for each system call number and each symbol. A call's time is added up in stretches, each
 * from when it comes onto a thread to when it leaves, so a suspended coroutine costs nothing. Self
 * time leaves out the calls inside. Total time counts only the outermost of recursive calls.
 * Samples have a table of their own, since their time is part of that of the calls around them.
 */
#include "show/report/summary/summary.h"

#include <stdlib.h>

#include "core/base/alloc.h"
#include "core/base/diag.h"
#include "core/base/map.h"
#include "core/desc/syscalls.h"
#include "core/event/call.h"
#include "core/event/names.h"
#include "core/event/notes.h"
#include "core/event/sample.h"
#include "show/decode/decode.h"
#include "show/format/value/format.h"
#include "show/report/summary/table.h"

/* What a call's notes hold of the present stretch. */
enum { NOTE_SINCE_NS, NOTE_INSIDE_NS };

struct times {
	uint64_t total_ns, min_ns, max_ns;
};

struct row {
	enum layer layer;
	enum abi abi;
	uint64_t key; /* The system call's number, or the symbol's id. */
	char *name;
	uint64_t calls, errors, self_ns;
	struct times times, wall; /* The first are system times, or else the same as the second. */
	uint64_t running;         /* How many of its calls are on a thread now. */
};

typedef VEC(struct row *) row_list;

struct summary {
	struct consumer consumer;
	struct summary_options options;
	struct writer writer;
	struct map syscalls[ABI_COUNT], symbols;
	row_list rows;
	uint64_t dropped; /* Events, by --last. */
};

/* socketcall and ipc count as the calls that they make. */
static uint64_t syscall_key(const struct call *call)
{
	uint64_t number = call_effective_number(call);

	if (number == call->number || syscall_name(call->abi, number))
		return number;
	return call->number | UINT64_C(1) << 32; /* It is not the call that has this stand-in. */
}

static struct row *row_of(struct summary *summary, const struct call *call)
{
	struct map *rows = call->symbol ? &summary->symbols : &summary->syscalls[call->abi];
	uint64_t key = call->symbol            ? call->symbol->id
		       : call->abi == ABI_I386 ? syscall_key(call)
					       : call->number;
	struct row *row = map_get(rows, key);

	if (!row) {
		struct row fresh = { call->layer, call->abi, key,
				     .name = xstrdup(decode_name(call)) };

		row = xmemdup(&fresh, sizeof fresh);
		map_put(rows, key, row);
		VEC_PUSH(&summary->rows, row);
	}
	return row;
}

static uint64_t less_overhead(const struct summary *summary, uint64_t time_ns)
{
	return time_ns - MIN(time_ns, summary->options.overhead_ns);
}

static void stretch_begin(struct summary *summary, const struct event *event)
{
	struct call *call = event->call;
	uint64_t *notes = call_notes(call, summary);

	row_of(summary, call)->running++;
	notes[NOTE_INSIDE_NS] = 0;
	notes[NOTE_SINCE_NS] =
		event->type == EVENT_ENTER ? call->entry_ns : event->time_ns - call->overhead_ns;
}

static void stretch_end(struct summary *summary, struct row *row, struct call *call,
			uint64_t time_ns)
{
	uint64_t *notes = call_notes(call, summary);
	uint64_t length_ns = less_overhead(summary, time_ns - MIN(time_ns, notes[NOTE_SINCE_NS]));

	row->running--;
	row->self_ns += length_ns - MIN(length_ns, notes[NOTE_INSIDE_NS]);
	if (!row->running || !call->symbol || !call_is_recursive(call))
		row->wall.total_ns += length_ns;
	if (call->parent)
		call_notes(call->parent, summary)[NOTE_INSIDE_NS] += length_ns;
}

/* strace's table has no row for the calls that are not meant to return. */
static bool is_exit(const struct row *row)
{
	return strcmp(row->name, "exit") == 0 || strcmp(row->name, "exit_group") == 0;
}

static void times_widen(struct times *times, uint64_t min_ns, uint64_t max_ns, bool is_first)
{
	times->min_ns = is_first ? min_ns : MIN(times->min_ns, min_ns);
	times->max_ns = MAX(times->max_ns, max_ns);
}

static void call_count(struct summary *summary, struct call *call)
{
	struct row *row = row_of(summary, call);
	uint64_t wall_ns = less_overhead(summary, call->exit_ns - call->entry_ns);

	if (call->end == CALL_UNFINISHED && !summary->options.layered && is_exit(row))
		return;
	row->calls++;
	if (call->layer == LAYER_SAMPLE) {
		row->running--;
		row->self_ns = row->times.total_ns += sample_ns(call);
		times_widen(&row->times, sample_ns(call), sample_ns(call), row->calls == 1);
		return;
	}
	row->errors += call->end == CALL_RETURNED && decode_error(call);
	stretch_end(summary, row, call, call->exit_ns);
	times_widen(&row->wall, wall_ns, wall_ns, row->calls == 1);
	if (summary->options.system_times) {
		uint64_t system_ns = less_overhead(summary, call->system_ns);

		row->self_ns = row->times.total_ns += system_ns;
		times_widen(&row->times, system_ns, system_ns, row->calls == 1);
	} else {
		row->times = row->wall;
	}
}

/* 0 for the measures that are words. */
static uint64_t row_measure(const struct row *row, enum measure measure)
{
	const uint64_t measures[MEASURE_NONE + 1] = {
		[MEASURE_SHARE] = row->self_ns,
		[MEASURE_TOTAL] = row->times.total_ns,
		[MEASURE_MIN] = row->times.min_ns,
		[MEASURE_MAX] = row->times.max_ns,
		[MEASURE_AVERAGE] = row->times.total_ns / row->calls,
		[MEASURE_WALL_TOTAL] = row->wall.total_ns,
		[MEASURE_WALL_MIN] = row->wall.min_ns,
		[MEASURE_WALL_MAX] = row->wall.max_ns,
		[MEASURE_WALL_AVERAGE] = row->wall.total_ns / row->calls,
		[MEASURE_SELF] = row->self_ns,
		[MEASURE_CALLS] = row->calls,
		[MEASURE_ERRORS] = row->errors,
	};

	return measures[measure];
}

static int row_compare(const void *left, const void *right, void *context)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;
	enum measure order = *(enum measure *)context;

	if (row_measure(a, order) != row_measure(b, order))
		return row_measure(a, order) > row_measure(b, order) ? -1 : 1;
	if (a->layer != b->layer && (order != MEASURE_NAME || strcmp(a->name, b->name) == 0))
		return a->layer < b->layer ? -1 : 1;
	if (a->layer != LAYER_SYSCALL || order == MEASURE_NAME)
		return strcmp(a->name, b->name);
	return (a->key > b->key) - (a->key < b->key);
}

static void cell_format(struct buf *cell, const struct row *row, enum measure measure,
			const struct row *sum)
{
	uint64_t number = row_measure(row, measure);

	switch (measure) {
	case MEASURE_SHARE:
		buf_printf(cell, "%.2f",
			   row == sum ? 100
				      : 100.0 * (double)number / (double)MAX(1, sum->self_ns));
		break;
	case MEASURE_AVERAGE:
	case MEASURE_WALL_AVERAGE:
		buf_unsigned(cell, number / 1000);
		break;
	case MEASURE_CALLS:
	case MEASURE_ERRORS:
		if (number)
			buf_unsigned(cell, number);
		break;
	case MEASURE_LAYER:
		buf_text(cell, row == sum ? "" : layer_name(row->layer));
		break;
	case MEASURE_NAME:
		format_name(cell, row->name);
		break;
	default:
		buf_printf(cell, "%.6f", (double)number / 1e9);
	}
}

static struct column column_of(enum measure measure, bool layered)
{
	static const struct column columns[] = {
		[MEASURE_SHARE] = { "% time", 6, false },
		[MEASURE_TOTAL] = { "seconds", 11, false },
		[MEASURE_MIN] = { "shortest", 8, false },
		[MEASURE_MAX] = { "longest", 8, false },
		[MEASURE_AVERAGE] = { "usecs/call", 11, false },
		[MEASURE_WALL_TOTAL] = { "wall-total", 11, false },
		[MEASURE_WALL_MIN] = { "wall-min", 8, false },
		[MEASURE_WALL_MAX] = { "wall-max", 8, false },
		[MEASURE_WALL_AVERAGE] = { "wall-avg", 11, false },
		[MEASURE_SELF] = { "self secs", 11, false },
		[MEASURE_CALLS] = { "calls", 9, false },
		[MEASURE_ERRORS] = { "errors", 9, false },
		[MEASURE_LAYER] = { "layer", 7, true },
		[MEASURE_NAME] = { "syscall", 16, true },
	};
	static const char *const layered_titles[MEASURE_NONE] = {
		[MEASURE_SHARE] = "% self",
		[MEASURE_TOTAL] = "total secs",
		[MEASURE_NAME] = "name",
	};
	struct column column = columns[measure];

	if (layered && layered_titles[measure])
		column.title = layered_titles[measure];
	return column;
}

/* Where calls nest, only self times add up. */
static struct row rows_sum(const row_list *rows, bool layered)
{
	static char name[] = "total";
	struct row sum = { .name = name };

	VEC_FOR_EACH (entry, rows) {
		const struct row *row = *entry;

		times_widen(&sum.times, row->times.min_ns, row->times.max_ns, !sum.calls);
		times_widen(&sum.wall, row->wall.min_ns, row->wall.max_ns, !sum.calls);
		sum.calls += row->calls;
		sum.errors += row->errors;
		sum.times.total_ns = sum.self_ns += row->self_ns;
		sum.wall.total_ns += layered ? row->self_ns : row->wall.total_ns;
	}
	return sum;
}

static void rows_print(struct buf *out, const row_list *rows, const struct summary_options *options)
{
	const struct measures *measures = &options->columns;
	struct column columns[MEASURE_NONE];
	struct table table = { .columns = columns, .column_count = measures->count };
	struct row sum = rows_sum(rows, options->layered);

	for (size_t i = 0; i < measures->count; i++)
		columns[i] = column_of(measures->items[i], options->layered);
	for (size_t row = 0; sum.calls && row <= rows->count; row++)
		for (size_t i = 0; i < measures->count; i++)
			cell_format(table_cell(&table), row < rows->count ? rows->items[row] : &sum,
				    measures->items[i], &sum);
	table_print(&table, out);
}

static void samples_print(struct buf *out, const row_list *rows)
{
	static const enum measure measures[] = { MEASURE_SHARE, MEASURE_SELF, MEASURE_CALLS,
						 MEASURE_NAME };
	static const struct column columns[] = { { "% cpu", 6, false },
						 { "cpu secs", 11, false },
						 { "samples", 9, false },
						 { "function", 16, true } };
	struct table table = { .columns = columns, .column_count = ARRAY_LENGTH(columns) };
	struct row sum = rows_sum(rows, true);

	for (size_t row = 0; sum.calls && row <= rows->count; row++)
		for (size_t i = 0; i < ARRAY_LENGTH(measures); i++)
			cell_format(table_cell(&table), row < rows->count ? rows->items[row] : &sum,
				    measures[i], &sum);
	table_print(&table, out);
}

static void rows_print_json(struct buf *out, const row_list *rows)
{
	VEC_FOR_EACH (entry, rows) {
		const struct row *row = *entry;

		buf_printf(out, "{\"kind\":\"summary\",\"layer\":\"%s\",\"name\":",
			   layer_name(row->layer));
		format_json_string(out, row->name, strlen(row->name));
		if (abi_is_compat(row->abi))
			buf_printf(out, ",\"abi\":\"%s\"", abi_name(row->abi));
		buf_printf(out, ",\"calls\":%ju,\"errors\":%ju,\"total\":%ju,\"self\":%ju",
			   (uintmax_t)row->calls, (uintmax_t)row->errors,
			   (uintmax_t)row->times.total_ns, (uintmax_t)row->self_ns);
		buf_printf(out, ",\"min\":%ju,\"max\":%ju,\"wall\":%ju",
			   (uintmax_t)row->times.min_ns, (uintmax_t)row->times.max_ns,
			   (uintmax_t)row->wall.total_ns);
		format_json_line_end(out);
	}
}

/* The first table holds all rows, unless it is strace's, which has another for 32-bit calls. */
static void summary_print(struct summary *summary, bool of_compat, bool of_samples)
{
	bool by_abi = !summary->options.layered && !summary->options.json;
	struct buf *out = &summary->writer.buf;
	row_list rows = { 0 };

	VEC_FOR_EACH (row, &summary->rows)
		if ((*row)->calls && (by_abi && abi_is_compat((*row)->abi)) == of_compat &&
		    ((*row)->layer == LAYER_SAMPLE) == of_samples)
			VEC_PUSH(&rows, *row);
	if (!rows.count)
		return;
	qsort_r(rows.items, rows.count, sizeof *rows.items, row_compare, &summary->options.order);
	if (of_compat)
		buf_printf(out, "System call usage summary for 32 bit mode:\n");
	if (of_samples && out->size && !summary->options.json)
		buf_char(out, '\n');
	if (summary->options.json)
		rows_print_json(out, &rows);
	else if (of_samples)
		samples_print(out, &rows);
	else
		rows_print(out, &rows, &summary->options);
	free(rows.items);
}

void summary_turn(struct consumer *self)
{
	struct summary *summary = (struct summary *)self;

	summary_print(summary, false, false);
	summary_print(summary, true, false);
	summary_print(summary, false, true);
	writer_flush(&summary->writer);
	VEC_FOR_EACH (entry, &summary->rows) {
		struct row *row = *entry;

		if (row->calls)
			*row = (struct row){ row->layer, row->abi, row->key, row->name,
					     .running = row->running };
	}
}

static void call_pass_over(struct summary *summary, struct call *call)
{
	row_of(summary, call)->running--;
	if (call->parent)
		call_notes(call->parent, summary)[NOTE_INSIDE_NS] +=
			call_notes(call, summary)[NOTE_INSIDE_NS];
}

static void summary_take(struct consumer *self, const struct event *event)
{
	struct summary *summary = (struct summary *)self;
	struct call *call = event->call;

	switch (event->type) {
	case EVENT_ENTER:
	case EVENT_RESUME:
		stretch_begin(summary, event);
		break;
	case EVENT_SUSPEND:
		stretch_end(summary, row_of(summary, call), call, event_call_clock_ns(event));
		break;
	case EVENT_EXIT:
		if (!summary->options.counts || summary->options.counts(event))
			call_count(summary, call);
		else
			call_pass_over(summary, call);
		break;
	case EVENT_LOST:
		summary->dropped += loss_is_on_purpose(event) ? event->lost.count : 0;
		break;
	case EVENT_END:
		if (summary->dropped)
			diag_warn("the summary leaves out %ju events that --last did not keep",
				  (uintmax_t)summary->dropped);
		summary_turn(self);
		writer_close(&summary->writer);
		break;
	default:
		break;
	}
}

struct consumer *summary_new(struct summary_options options, struct writer writer)
{
	static const struct measures of_syscalls = { { MEASURE_SHARE, MEASURE_TOTAL,
						       MEASURE_AVERAGE, MEASURE_CALLS,
						       MEASURE_ERRORS, MEASURE_NAME },
						     6 };
	static const struct measures of_layers = { { MEASURE_SHARE, MEASURE_TOTAL, MEASURE_SELF,
						     MEASURE_AVERAGE, MEASURE_CALLS, MEASURE_ERRORS,
						     MEASURE_LAYER, MEASURE_NAME },
						   8 };
	struct summary *summary = xcalloc(1, sizeof *summary);

	if (!options.columns.count)
		options.columns = options.layered ? of_layers : of_syscalls;
	options.system_times &= !options.layered;
	summary->consumer.take = summary_take;
	summary->options = options;
	summary->writer = writer;
	return &summary->consumer;
}
