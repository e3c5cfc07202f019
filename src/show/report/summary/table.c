#include "show/report/summary/table.h"

#include <stdlib.h>

/* A C++ name may take thousands of columns, which no rule should follow. */
enum { WIDTH_MAX = 40 };

struct buf *table_cell(struct table *table)
{
	VEC_PUSH(&table->starts, table->cells.size);
	return &table->cells;
}

static size_t cell_length(const struct table *table, size_t cell)
{
	bool is_last = cell + 1 == table->starts.count;

	return (is_last ? table->cells.size : table->starts.items[cell + 1]) -
	       table->starts.items[cell];
}

static void cell_print(const struct table *table, struct buf *out, size_t column, size_t width,
		       const char *text, size_t length)
{
	bool is_text = table->columns[column].is_text, is_last = column + 1 == table->column_count;
	size_t padding = width - MIN(width, length);

	buf_repeat(out, ' ', is_text ? 0 : padding);
	buf_add(out, text, length);
	buf_repeat(out, ' ', is_text && !is_last ? padding : 0);
	buf_char(out, is_last ? '\n' : ' ');
}

static void rule_print(const struct table *table, struct buf *out, const size_t *widths)
{
	for (size_t column = 0; column < table->column_count; column++) {
		buf_repeat(out, '-', widths[column]);
		buf_char(out, column + 1 == table->column_count ? '\n' : ' ');
	}
}

void table_print(struct table *table, struct buf *out)
{
	size_t count = table->column_count, *widths = xcalloc(count, sizeof *widths);

	for (size_t column = 0; column < count; column++) {
		const char *title = table->columns[column].title;

		widths[column] = table->columns[column].width;
		for (size_t cell = column; cell < table->starts.count; cell += count)
			widths[column] = MAX(widths[column], cell_length(table, cell));
		widths[column] = MIN(widths[column], WIDTH_MAX);
		cell_print(table, out, column, widths[column], title, strlen(title));
	}
	for (size_t row = 0; row < table->starts.count; row += count) {
		if (row == 0 || row + count == table->starts.count)
			rule_print(table, out, widths);
		for (size_t column = 0; column < count; column++)
			cell_print(table, out, column, widths[column],
				   table->cells.bytes + table->starts.items[row + column],
				   cell_length(table, row + column));
	}
	free(widths);
	free(table->starts.items);
	buf_free(&table->cells);
}
