#include "show/report/answer.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/base/alloc.h"
#include "show/decode/decode.h"
#include "show/format/value/format.h"

enum { LINE_SIZE = 8192 };

void answer_begin(struct answer *answer, const char *report, bool is_titled)
{
	if (is_titled && !answer->json)
		buf_printf(answer->out, "%s== %s ==\n", answer->report ? "\n" : "", report);
	answer->report = report;
	answer->start = answer->out->size;
}

size_t answer_shown(const struct answer *answer, size_t count, size_t usual)
{
	if (answer->json)
		return count;
	if (answer->top)
		return MIN(count, answer->top);
	return count == usual + 1 ? count : MIN(count, usual); /* "1 more" would save no line. */
}

void answer_heading(struct answer *answer, const char *format, ...)
{
	char line[LINE_SIZE];
	va_list arguments;

	if (answer->json)
		return;
	va_start(arguments, format);
	vsnprintf(line, sizeof line, format, arguments);
	va_end(arguments);
	if (answer->out->size > answer->start)
		buf_char(answer->out, '\n');
	answer_text(answer, line);
	buf_char(answer->out, '\n');
}

void answer_more(struct answer *answer, size_t left)
{
	if (left)
		buf_printf(answer->out, "  ... and %zu more (--top=all)\n", left);
}

void answer_note(struct answer *answer, const char *format, ...)
{
	char line[LINE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof line, format, arguments);
	va_end(arguments);
	if (answer->json) {
		answer_open(answer, "note");
		answer_string(answer, "text", line);
		answer_close(answer);
		return;
	}
	buf_text(answer->out, "Note: ");
	answer_text(answer, line);
	buf_text(answer->out, ".\n");
}

/* Three significant digits, in the largest of `units` that keeps it under 1000. */
static struct figure scaled_text(uint64_t number, unsigned step, const char *const *units)
{
	struct figure figure;
	double value = (double)number;
	size_t unit = 0;

	for (; value >= 999.5 && units[unit + 1]; unit++)
		value /= step;

	int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;

	snprintf(figure.text, sizeof figure.text, "%.*f %s", decimals, value, units[unit]);
	return figure;
}

struct figure size_text(uint64_t bytes)
{
	return scaled_text(bytes, 1024, (const char *[]){ "B", "KiB", "MiB", "GiB", "TiB", NULL });
}

struct figure duration_text(uint64_t time_ns)
{
	if (!time_ns)
		return (struct figure){ "0" };
	return scaled_text(time_ns, 1000, (const char *[]){ "ns", "us", "ms", "s", NULL });
}

struct figure count_text(uint64_t count, const char *noun)
{
	const char *end = noun + strlen(noun);
	const char *ending = end[-1] == 's' || strcmp(end - 2, "ch") == 0 ? "es" : "s";
	struct figure figure;

	snprintf(figure.text, sizeof figure.text, "%ju %s%s", (uintmax_t)count, noun,
		 count == 1 ? "" : ending);
	return figure;
}

struct figure error_text(int error)
{
	struct figure figure;

	if (error_name(error))
		snprintf(figure.text, sizeof figure.text, "%s", error_name(error));
	else
		snprintf(figure.text, sizeof figure.text, "errno %d", error);
	return figure;
}

void answer_text(struct answer *answer, const char *text)
{
	format_name(answer->out, text);
}

void answer_open(struct answer *answer, const char *kind)
{
	buf_printf(answer->out, "{\"kind\":\"%s\",\"report\":\"%s\"", kind, answer->report);
}

void answer_close(struct answer *answer)
{
	format_json_line_end(answer->out);
}

static void member_start(struct buf *out, const char *key)
{
	char last = out->bytes[out->size - 1];

	if (last != '[' && last != '{')
		buf_char(out, ',');
	if (!key)
		return;
	format_json_string(out, key, strlen(key));
	buf_char(out, ':');
}

void answer_string(struct answer *answer, const char *key, const char *text)
{
	if (!text)
		return;
	member_start(answer->out, key);
	format_json_string(answer->out, text, strlen(text));
}

void answer_number(struct answer *answer, const char *key, int64_t number)
{
	member_start(answer->out, key);
	buf_signed(answer->out, number);
}

void answer_flag(struct answer *answer, const char *key, bool is_set)
{
	if (!is_set)
		return;
	member_start(answer->out, key);
	buf_text(answer->out, "true");
}

void answer_nest(struct answer *answer, const char *key, char bracket)
{
	member_start(answer->out, key);
	buf_char(answer->out, bracket);
}

void answer_unnest(struct answer *answer, char bracket)
{
	buf_char(answer->out, bracket);
}
