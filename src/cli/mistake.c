#include "cli/mistake.h"

#include <stdlib.h>

#include "core/base/diag.h"

enum { BEFORE_MAX = 48, AFTER_MAX = 40 }; /* Bytes that are quoted around the mistake. */

static bool continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

static void place_show(const char *text, size_t column)
{
	size_t start = column - MIN(column, BEFORE_MAX);
	size_t end = column + strnlen(text + column, AFTER_MAX);
	struct buf quote = { 0 };

	while (start < column && continues_character(text[start]))
		start++;
	while (continues_character(text[end]))
		end++;
	buf_text(&quote, start ? "..." : "");

	int indent = (int)quote.size;

	for (size_t i = start; i < end; i++) {
		buf_add(&quote, (unsigned char)text[i] < ' ' ? " " : &text[i], 1);
		indent += i < column && !continues_character(text[i]);
	}
	diag_warn("  %s%s", buf_string(&quote), text[end] ? "..." : "");
	diag_warn("  %*s^", indent, "");
	buf_free(&quote);
}

void mistake_show(struct given given, struct mistake mistake, bool is_fatal)
{
	if (!mistake.message)
		return;

	const char *more = strstr(mistake.message, "\nfields:");

	diag_warn("%s: %.*s", given.option, more ? (int)(more - mistake.message) : -1,
		  mistake.message);
	place_show(given.value, mistake.column);
	if (more)
		diag_warn("%s", more + 1);
	free(mistake.message);
	if (is_fatal)
		exit(EXIT_FAILURE);
}
