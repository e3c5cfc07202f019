/* A table laid out as strace's summary is: a heading, the rows, and a last row of sums. */
#ifndef STRATA_REPORT_SUMMARY_TABLE_H
#define STRATA_REPORT_SUMMARY_TABLE_H

#include <stdbool.h>

#include "core/base/alloc.h"
#include "core/base/buf.h"

struct column {
	const char *title;
	size_t width; /* At least. */
	bool is_text; /* Text is aligned to the left, numbers to the right. */
};

struct table {
	const struct column *columns;
	size_t column_count;
	struct buf cells;   /* All of them, run together. */
	VEC(size_t) starts; /* Of each. */
};

/* Starts the next cell, row by row. Append its contents to what this returns. */
struct buf *table_cell(struct table *table);

/* Also frees the cells. */
void table_print(struct table *table, struct buf *out);

#endif
