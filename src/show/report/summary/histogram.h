/* Counts by powers of two. All zero is empty. */
#ifndef STRATA_REPORT_SUMMARY_HISTOGRAM_H
#define STRATA_REPORT_SUMMARY_HISTOGRAM_H

#include <stdbool.h>

#include "core/base/alloc.h"
#include "core/base/buf.h"

enum scale { SCALE_PLAIN, SCALE_NANOSECONDS };

struct histogram {
	VEC(uint64_t) counts; /* Of what is below 0, then below 1, 2, 4... */
};

void histogram_add(struct histogram *histogram, long double number);

/* A line with a bar for each bucket, from the first that is in use to the last. */
void histogram_draw(const struct histogram *histogram, enum scale scale, struct buf *out);

/* An array of the buckets that are in use. */
void histogram_format_json(const struct histogram *histogram, struct buf *out);

/* With three digits and a unit: 1.05ms, 64K. */
void scale_format(enum scale scale, long double number, struct buf *out);

#endif
