/*
 * A group's key is the text of its cells, each ended by a NUL. A call counts when it ends, if it
 * has one of the key's fields and a number to add.
 */
#include "show/report/summary/tally.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/diag.h"
#include "core/base/intern.h"
#include "show/decode/decode.h"
#include "show/format/value/format.h"
#include "show/format/value/scalar.h"
#include "show/report/summary/histogram.h"
#include "show/report/summary/table.h"

enum { NUMBER_WIDTH = 9 };

struct tally_group {
	const struct interned *key;
	char *json_key;
	uint64_t calls;
	long double sum;
	struct histogram histogram;
};

struct numbers {
	struct subject_reader reader;
	VEC(long double) found;
};

struct tally {
	struct consumer consumer;
	const struct tally_options *options;
	struct writer writer;
	struct intern keys;
	VEC(struct tally_group) groups; /* By the number of their key. */
	struct buf key;
	struct numbers summed, drawn;
	uint64_t incomplete; /* Calls of which something was not captured. */
	bool has_losses;
};

struct formatter {
	struct subject_reader reader;
	struct buf *out;
	bool is_json, is_word;
	size_t count;
};

static void data_format(const struct formatter *formatter, const struct value *value)
{
	struct buf *out = formatter->out;

	if (formatter->is_json) {
		buf_text(out, value->is_cut ? "{\"cut\":" : "");
		format_json_string(out, value->bytes, value->size);
		buf_text(out, value->is_cut ? "}" : "");
	} else if (formatter->is_word) {
		format_name(out, (const char *)value->bytes);
	} else {
		format_data(out, value->bytes, value->size, value->is_cut, HEX_NONE);
	}
}

static void real_format(struct buf *out, long double real)
{
	buf_printf(out, isfinite(real) ? "%.20Lg" : "\"%Lg\"", real);
}

static void formatter_read(struct subject_reader *self, const struct value *value, bool is_flags,
			   bool is_part)
{
	struct formatter *formatter = (struct formatter *)self;
	struct buf *out = formatter->out;
	long double real;

	(void)is_flags, (void)is_part;
	if (formatter->count++)
		buf_char(out, formatter->is_json ? ',' : ' ');
	if (value->kind == VALUE_DATA)
		data_format(formatter, value);
	else if (value->kind == VALUE_CONSTANT)
		buf_printf(out, formatter->is_json ? "\"%s\"" : "%s", value->name);
	else if (value->kind == VALUE_NUMBER && !formatter->is_json)
		format_integer(out, value->format, value->number, HEX_NONE);
	else if (value_as_real(value, &real))
		real_format(out, real);
	else
		buf_printf(out, formatter->is_json ? "\"%#jx\"" : "%#jx", (uintmax_t)value->number);
}

/* False if the call has none of the fields. */
static bool key_format(struct tally *tally, const struct event *event, bool *is_incomplete)
{
	bool has_any = !tally->options->keys.count;

	tally->key.size = 0;
	VEC_FOR_EACH (field, &tally->options->keys) {
		struct formatter formatter = { .reader.read = formatter_read,
					       .out = &tally->key,
					       .is_word = selector_is_word(field) };

		selector_read(field, tally->options->lens, event, AT_EXIT, &formatter.reader);
		if (formatter.reader.is_incomplete)
			buf_text(&tally->key, formatter.count ? " ..." : "?");
		else if (!formatter.count)
			buf_char(&tally->key, '-');
		buf_char(&tally->key, '\0');
		has_any |= formatter.count || formatter.reader.is_incomplete;
		*is_incomplete |= formatter.reader.is_incomplete;
	}
	return has_any;
}

static char *key_format_json(const struct tally_options *options, const struct event *event)
{
	struct buf out = { 0 }, values = { 0 };

	VEC_FOR_EACH (field, &options->keys) {
		struct formatter formatter = { .reader.read = formatter_read,
					       .out = &values,
					       .is_json = true };

		values.size = 0;
		selector_read(field, options->lens, event, AT_EXIT, &formatter.reader);
		buf_printf(&out, "%s\"%s%s\":", out.size ? "," : "",
			   field->is_argument ? "args." : "", field->path);
		buf_printf(&out, formatter.count > 1 ? "[%s]" : "%s",
			   formatter.count ? buf_string(&values) : "null");
	}
	buf_free(&values);
	buf_string(&out);
	return out.bytes;
}

static void numbers_read(struct subject_reader *self, const struct value *value, bool is_flags,
			 bool is_part)
{
	long double real;

	(void)is_flags;
	if (!is_part && value_as_real(value, &real) && !isnan(real))
		VEC_PUSH(&((struct numbers *)self)->found, real);
}

/* The -1 of a failure is no amount. */
static void numbers_find(struct numbers *numbers, struct selector *field, const struct lens *lens,
			 const struct event *event)
{
	numbers->reader = (struct subject_reader){ numbers_read, false };
	numbers->found.count = 0;
	if (field && !(strcmp(field->path, "ret") == 0 && decode_error(event->call)))
		selector_read(field, lens, event, AT_EXIT, &numbers->reader);
}

static void call_count(struct tally *tally, const struct event *event)
{
	const struct tally_options *options = tally->options;

	numbers_find(&tally->summed, options->sum, options->lens, event);
	numbers_find(&tally->drawn, options->hist, options->lens, event);

	bool is_incomplete =
		tally->summed.reader.is_incomplete || tally->drawn.reader.is_incomplete;
	bool counts = (tally->summed.found.count || tally->drawn.found.count ||
		       (!options->sum && !options->hist)) &&
		      key_format(tally, event, &is_incomplete);

	tally->incomplete += is_incomplete;
	if (!counts)
		return;

	uint32_t number = intern_add(&tally->keys, buf_string(&tally->key), tally->key.size);

	if (number == tally->groups.count)
		VEC_PUSH(&tally->groups,
			 (struct tally_group){ .key = tally->keys.texts.items[number],
					       .json_key = options->json
								   ? key_format_json(options, event)
								   : NULL });

	struct tally_group *group = &tally->groups.items[number];

	group->calls++;
	VEC_FOR_EACH (real, &tally->summed.found)
		group->sum += *real;
	VEC_FOR_EACH (real, &tally->drawn.found)
		histogram_add(&group->histogram, *real);
}

static int group_compare(const void *left, const void *right)
{
	const struct tally_group *a = left, *b = right;

	if (a->sum != b->sum)
		return a->sum > b->sum ? -1 : 1;
	if (a->calls != b->calls)
		return a->calls > b->calls ? -1 : 1;
	return memcmp(a->key->bytes, b->key->bytes, MIN(a->key->size, b->key->size));
}

static enum scale scale_of(const struct selector *field)
{
	return field->source == SOURCE_DUR ? SCALE_NANOSECONDS : SCALE_PLAIN;
}

static void sum_format(const struct selector *field, long double sum, struct buf *out)
{
	if (field->source == SOURCE_DUR)
		scale_format(SCALE_NANOSECONDS, sum, out);
	else
		real_format(out, sum);
}

/* A group with no key is the total. */
static void row_add(struct table *table, const struct tally_options *options,
		    const struct tally_group *group)
{
	const char *cell = group->key ? group->key->bytes : NULL;

	buf_unsigned(table_cell(table), group->calls);
	if (options->sum)
		sum_format(options->sum, group->sum, table_cell(table));
	for (size_t i = 0; i < options->keys.count; i++) {
		buf_text(table_cell(table), cell ? cell : i ? "" : "total");
		cell = cell ? cell + strlen(cell) + 1 : NULL;
	}
}

static bool group_is_shown(const struct tally *tally, const struct tally_group *group)
{
	return (size_t)(group - tally->groups.items) < tally->options->top;
}

static void table_draw(const struct tally *tally, struct buf *out)
{
	const struct tally_options *options = tally->options;
	char *sum_title = options->sum ? xasprintf("sum(%s)", options->sum->path) : NULL;
	struct tally_group total = { 0 };
	VEC(struct column) columns = { 0 };

	VEC_PUSH(&columns, (struct column){ "calls", NUMBER_WIDTH, false });
	if (sum_title)
		VEC_PUSH(&columns, (struct column){ sum_title, strlen(sum_title) + 2, false });
	VEC_FOR_EACH (field, &options->keys)
		VEC_PUSH(&columns, (struct column){ field->path, strlen(field->path), true });

	struct table table = { .columns = columns.items, .column_count = columns.count };

	VEC_FOR_EACH (group, &tally->groups) {
		if (options->keys.count && group_is_shown(tally, group))
			row_add(&table, options, group);
		total.calls += group->calls;
		total.sum += group->sum;
	}
	row_add(&table, options, &total);
	table_print(&table, out);
	free(columns.items);
	free(sum_title);
}

static void group_draw(const struct tally_options *options, const struct tally_group *group,
		       struct buf *out)
{
	const char *cell = group->key->bytes;

	buf_printf(out, "%s%s of %ju call%s", out->size ? "\n" : "", options->hist->path,
		   (uintmax_t)group->calls, group->calls == 1 ? "" : "s");
	VEC_FOR_EACH (field, &options->keys) {
		buf_printf(out, "%s %s=%s", field == options->keys.items ? " with" : ",",
			   field->path, cell);
		cell += strlen(cell) + 1;
	}
	buf_text(out, ":\n");
	histogram_draw(&group->histogram, scale_of(options->hist), out);
}

static void group_format_json(const struct tally_options *options, const struct tally_group *group,
			      struct buf *out)
{
	buf_printf(out, "{\"kind\":\"aggregate\",\"key\":{%s},\"count\":%ju", group->json_key,
		   (uintmax_t)group->calls);
	if (options->sum) {
		buf_text(out, ",\"sum\":");
		real_format(out, group->sum);
	}
	if (options->hist) {
		buf_text(out, ",\"hist\":");
		histogram_format_json(&group->histogram, out);
	}
	format_json_line_end(out);
}

void tally_turn(struct consumer *self)
{
	struct tally *tally = (struct tally *)self;
	const struct tally_options *options = tally->options;
	struct buf *out = &tally->writer.buf;

	if (tally->groups.count)
		qsort(tally->groups.items, tally->groups.count, sizeof *tally->groups.items,
		      group_compare);
	if (!options->json && (options->sum || !options->hist || !tally->groups.count))
		table_draw(tally, out);
	VEC_FOR_EACH (group, &tally->groups) {
		if (options->json)
			group_format_json(options, group, out);
		else if (options->hist && group_is_shown(tally, group))
			group_draw(options, group, out);
		free(group->json_key);
		free(group->histogram.counts.items);
	}
	if (!options->json && tally->groups.count > options->top)
		buf_printf(out, "... and %zu more (--top=all)\n",
			   tally->groups.count - options->top);
	writer_flush(&tally->writer);
	tally->groups.count = 0;
	intern_free(&tally->keys);
	tally->keys = (struct intern){ 0 };
}

void tally_gather(const struct tally_options *options, const struct event *event)
{
	struct selector *amounts[] = { options->sum, options->hist };

	VEC_FOR_EACH (field, &options->keys)
		selector_read(field, options->lens, event, event_phase(event), NULL);
	for (size_t i = 0; i < ARRAY_LENGTH(amounts); i++)
		if (amounts[i])
			selector_read(amounts[i], options->lens, event, event_phase(event), NULL);
}

static void tally_take(struct consumer *self, const struct event *event)
{
	struct tally *tally = (struct tally *)self;

	if (event->type == EVENT_EXIT && tally->options->counts(event))
		call_count(tally, event);
	if (event->type == EVENT_LOST && !tally->has_losses) {
		tally->has_losses = true;
		diag_warn("the counts leave out events that were lost: %s", event->lost.reason);
	}
	if (event->type != EVENT_END)
		return;
	tally_turn(self);
	writer_close(&tally->writer);
	if (tally->incomplete)
		diag_warn("values of %ju calls were not captured, and are not counted in full; "
			  "give these options, or a larger -s, to --save",
			  (uintmax_t)tally->incomplete);
}

struct consumer *tally_new(const struct tally_options *options, struct writer writer)
{
	struct tally *tally = xcalloc(1, sizeof *tally);

	tally->consumer.take = tally_take;
	tally->options = options;
	tally->writer = writer;
	return &tally->consumer;
}
