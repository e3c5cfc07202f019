#include "core/base/diag.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/backlog.h"
#include "core/base/utf8.h"

enum { MESSAGE_MAX = 4096 };

static void (*before)(void *context);
static void *before_context;
static void (*on_failure)(void);
static bool has_spoken;
static const char *name = "strata";

void diag_set_name(const char *argv0)
{
	const char *slash = strrchr(argv0, '/'), *last = slash ? slash + 1 : argv0;

	if (*last && strcmp(last, "strata") != 0)
		name = argv0;
}

const char *diag_name(void)
{
	return name;
}

bool diag_has_spoken(void)
{
	return has_spoken;
}

void diag_before(void (*prepare)(void *context), void *context)
{
	before = prepare;
	before_context = context;
}

void diag_on_failure(void (*failed)(void))
{
	on_failure = failed;
}

void diag_status(const char *text)
{
	static bool is_shown;

	if (text || is_shown)
		fprintf(stderr, "\r%s\033[K", text ? text : "");
	is_shown = text;
}

/* The length of the character at `text`, or 0 if it is a control character or not UTF-8. */
static size_t printable_length(const uint8_t *text, size_t size)
{
	uint32_t code;

	if (*text < 0x80)
		return *text >= ' ' && *text != 0x7f;

	size_t length = utf8_read(text, size, &code);

	return length && !code_is_control(code) ? length : 0;
}

/* Allocates nothing, since it also reports the lack of memory. */
__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list args)
{
	char raw[MESSAGE_MAX], line[4 * sizeof raw];
	size_t length = 0, lead = (size_t)snprintf(raw, sizeof raw, "%.1024s: ", name);

	vsnprintf(raw + lead, sizeof raw - lead, format, args);
	for (size_t at = 0, size = strlen(raw), plain; at < size; at += plain ? plain : 1) {
		plain = printable_length((const uint8_t *)raw + at, size - at);
		memcpy(line + length, raw + at, plain);
		length +=
			plain ? plain : (size_t)sprintf(line + length, "\\%03o", (uint8_t)raw[at]);
	}
	diag_status(NULL);
	has_spoken = true;
	if (before)
		before(before_context);
	line[length++] = '\n';
	backlog_write(STDERR_FILENO, line, length);
}

void diag_warn(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(format, args);
	va_end(args);
}

void diag_fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(format, args);
	va_end(args);
	if (on_failure)
		on_failure();
	exit(1);
}
