#include "show/report/summary/histogram.h"

enum { BUCKET_NEGATIVE, BUCKET_ZERO, BUCKET_ONE, BUCKET_LAST = BUCKET_ONE + 63 };
enum { BAR_WIDTH = 40, RANGE_WIDTH = 18 };

void histogram_add(struct histogram *histogram, long double number)
{
	size_t bucket = number < 0 ? BUCKET_NEGATIVE : BUCKET_ZERO;

	if (number >= 1)
		bucket = BUCKET_LAST - __builtin_clzll((uint64_t)MIN(number, 0x1p63L));
	VEC_REACH(&histogram->counts, bucket);
	histogram->counts.items[bucket]++;
}

static long double bucket_start(size_t bucket)
{
	return bucket == BUCKET_ZERO  ? 0
	       : bucket > BUCKET_LAST ? 0x1p64L
				      : (long double)(UINT64_C(1) << (bucket - BUCKET_ONE));
}

void scale_format(enum scale scale, long double number, struct buf *out)
{
	static const char *const units[][8] = {
		[SCALE_PLAIN] = { "", "K", "M", "G", "T", "P", "E" },
		[SCALE_NANOSECONDS] = { "ns", "us", "ms", "s" },
	};
	const char *const *unit = units[scale];
	long double step = scale == SCALE_PLAIN ? 1024 : 1000;

	for (; number >= step && unit[1]; unit++)
		number /= step;
	buf_printf(out, number >= 100 ? "%.0Lf%s" : "%.3Lg%s", number, *unit);
}

static void range_format(size_t bucket, enum scale scale, struct buf *out)
{
	if (bucket == BUCKET_NEGATIVE) {
		buf_text(out, "< 0");
		return;
	}
	buf_char(out, '[');
	scale_format(scale, bucket_start(bucket), out);
	buf_text(out, ", ");
	scale_format(scale, bucket_start(bucket + 1), out);
	buf_char(out, ')');
}

void histogram_draw(const struct histogram *histogram, enum scale scale, struct buf *out)
{
	uint64_t most = 0;
	bool has_begun = false;

	VEC_FOR_EACH (count, &histogram->counts)
		most = MAX(most, *count);
	for (size_t bucket = 0; most && bucket < histogram->counts.count; bucket++) {
		uint64_t count = histogram->counts.items[bucket];
		size_t start = out->size, bar = (count * BAR_WIDTH + most - 1) / most;

		has_begun |= count > 0;
		if (!has_begun)
			continue;
		range_format(bucket, scale, out);
		buf_repeat(out, ' ', RANGE_WIDTH - MIN(RANGE_WIDTH, out->size - start));
		buf_printf(out, " %9ju |", (uintmax_t)count);
		buf_repeat(out, '#', bar);
		buf_repeat(out, ' ', BAR_WIDTH - bar);
		buf_text(out, "|\n");
	}
}

void histogram_format_json(const struct histogram *histogram, struct buf *out)
{
	const char *comma = "";

	buf_char(out, '[');
	for (size_t bucket = 0; bucket < histogram->counts.count; bucket++) {
		if (!histogram->counts.items[bucket])
			continue;
		buf_printf(out, "%s{", comma);
		if (bucket != BUCKET_NEGATIVE)
			buf_printf(out, "\"from\":%.0Lf,", bucket_start(bucket));
		buf_printf(out, "\"below\":%.0Lf,\"count\":%ju}", bucket_start(bucket + 1),
			   (uintmax_t)histogram->counts.items[bucket]);
		comma = ",";
	}
	buf_char(out, ']');
}
