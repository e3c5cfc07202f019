/*
 * The slices of the page's timeline, in bounded memory. A slice is a stretch of a call, or a mark
 * such as a signal, and has a line of text.
 *
 * When there are too many, they are thinned. The slices of one name form two series, those that
 * failed and the others. A series keeps every 2^k-th slice, with the least k that fits its quota,
 * so a short series stays whole. It also keeps its longest, and all that are slow. The rule only
 * ever tightens, so what is left at the end is as if the last rule had held from the start.
 */
#ifndef STRATA_EXPORT_HTML_SLICES_H
#define STRATA_EXPORT_HTML_SLICES_H

#include <stdbool.h>
#include <stdint.h>

#include "core/base/alloc.h"
#include "core/base/buf.h"

enum {
	SLICE_CALL_MAX = 64 << 10, /* Of a text, the part before the outcome is cut to this. */
	FAILED_QUOTA_FACTOR = 8,   /* A series of failures may keep this many times as many. */
};

struct slice {
	uint64_t end_ns, duration_ns;
	uint64_t inside_ns; /* What the calls inside it took. */
	uint64_t spent_ns;  /* What it adds to its name's total: for a sample, its CPU time. */
	uint64_t ordinal;   /* In its series, from 0. */
	uint32_t track, name;
	uint32_t row; /* 0 for a mark; for a call, its depth + 1. */
	uint32_t text_size : 30;
	bool is_failed : 1;
	bool is_suspended : 1; /* Its call goes on in a later slice. */
};

struct series {
	uint64_t count, longest_ns, longest_ordinal;
	unsigned stride_bits; /* k */
};

struct slices {
	VEC(struct slice) kept; /* In the order in which they ended. */
	struct buf texts;       /* Theirs, back to back. */
	VEC(struct series) series;
	uint64_t offered;
	uint64_t load, load_max;
	uint64_t quota, slow_ns;
};

/* It will hold up to `limit` slices, or fewer if their texts are long. 0 is the default. */
struct slices slices_new(uint32_t limit);
void slices_free(struct slices *slices);

/* Counts it and sets its ordinal. If it is wanted, format it and give it to slices_add. */
bool slices_offer(struct slices *slices, struct slice *slice);
void slices_add(struct slices *slices, struct slice slice, const struct buf *text);

/* Once, after the last slice. */
void slices_finish(struct slices *slices);

#endif
