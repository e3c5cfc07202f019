#include "show/report/summary/period.h"

#include "core/base/alloc.h"
#include "show/format/value/format.h"
#include "show/report/summary/summary.h"
#include "show/report/summary/tally.h"

struct period {
	struct consumer consumer;
	const struct period_options *options;
	struct writer writer;
	uint64_t start_ns;
};

static void period_close(struct period *period, uint64_t end_ns)
{
	struct consumer *calls = period->options->calls;
	struct buf *out = &period->writer.buf;

	if (calls && calls->flush)
		calls->flush(calls);
	if (period->options->json) {
		buf_printf(out, "{\"kind\":\"interval\",\"ts\":%ju,\"dur\":%ju",
			   (uintmax_t)period->start_ns, (uintmax_t)(end_ns - period->start_ns));
		format_json_line_end(out);
	} else {
		buf_printf(out, "%s=== %.3fs to %.3fs ===\n", period->start_ns ? "\n" : "",
			   (double)period->start_ns / 1e9, (double)end_ns / 1e9);
	}
	writer_flush(&period->writer);
	period->start_ns = end_ns;
}

uint64_t period_advance(struct consumer *self, uint64_t time_ns)
{
	struct period *period = (struct period *)self;
	const struct period_options *options = period->options;
	uint64_t length_ns = options->length_ns;

	if (options->limit_ns)
		time_ns = MIN(time_ns, options->limit_ns - 1);
	if (time_ns > period->start_ns && time_ns - period->start_ns >= length_ns) {
		period_close(period, period->start_ns + length_ns);
		if (options->summary)
			summary_turn(options->summary);
		if (options->tally)
			tally_turn(options->tally);
		/* However many empty periods have gone by, they take one line. */
		if (time_ns - period->start_ns >= length_ns)
			period_close(period, time_ns - time_ns % length_ns);
	}
	return period->start_ns + length_ns;
}

static void period_take(struct consumer *self, const struct event *event)
{
	struct period *period = (struct period *)self;

	period_advance(self, event->time_ns);
	if (event->type != EVENT_END)
		return;
	period_close(period, MAX(event->time_ns, period->start_ns));
	writer_close(&period->writer);
}

struct consumer *period_new(const struct period_options *options, struct writer writer)
{
	struct period *period = xmalloc(sizeof *period);

	*period = (struct period){ { .take = period_take }, options, writer, 0 };
	return &period->consumer;
}
