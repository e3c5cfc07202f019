/*
 * The finished text is painted on its way out, token by token, as an editor would. So formatting
 * knows nothing of colour, costs no more without it, and counts columns without the escapes. Text
 * is written between events, which never splits a token, and each write leaves the colours reset.
 */
#include "show/format/paint.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/base/alloc.h"

/* What is not painted. */
#define ROLE_NONE ROLE_COUNT

struct stroke {
	struct painter *painter;
	const char *at, *end;
	struct buf *out;
	enum role role; /* The one in force. */
};

static char *trim(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

struct palette palette_parse(const char *settings)
{
	static const char *const keys[ROLE_COUNT] = { "syscall", "argname", "argval",
						      "call",    "const",   "comment",
						      "punct",   "retval",  "error" };
	struct palette palette = { { "33", "39", "35", "1;34", "1;36", "36", "0", "32", "31" } };
	char *items = xstrdup(settings ? settings : ""), *rest = items;

	for (char *code; (code = strsep(&rest, ":"));) {
		const char *key = trim(strsep(&code, "="));

		if (!code)
			continue;
		code = trim(code);
		if (code[strspn(code, "0123456789;")] || !code[strspn(code, ";")] ||
		    strlen(code) >= sizeof *palette.codes)
			continue;
		for (enum role role = 0; role < ROLE_COUNT; role++)
			if (strcasecmp(key, keys[role]) == 0)
				memcpy(palette.codes[role], code, strlen(code) + 1);
	}
	free(items);
	return palette;
}

static bool is_next(const struct stroke *stroke, const char *text)
{
	return (size_t)(stroke->end - stroke->at) >= strlen(text) &&
	       memcmp(stroke->at, text, strlen(text)) == 0;
}

/* Just past the next `text` on this line, or else the line's end. */
static const char *line_skip(const struct stroke *stroke, const char *text)
{
	struct stroke rest = *stroke;

	for (; rest.at < rest.end && *rest.at != '\n'; rest.at++)
		if (is_next(&rest, text))
			return rest.at + strlen(text);
	return rest.at;
}

static void paint(struct stroke *stroke, enum role role, const char *end)
{
	if (role != stroke->role && stroke->role != ROLE_NONE)
		buf_text(stroke->out, "\033[0m");
	if (role != stroke->role && role != ROLE_NONE)
		buf_printf(stroke->out, "\033[%sm", stroke->painter->palette->codes[role]);
	stroke->role = role;
	buf_add(stroke->out, stroke->at, end - stroke->at);
	stroke->at = end;
}

static const char *string_end(const struct stroke *stroke)
{
	const char *at = stroke->at + 1;

	while (at < stroke->end && *at != *stroke->at && *at != '\n')
		at += *at == '\\' && at + 1 < stroke->end ? 2 : 1;
	return at < stroke->end && *at != '\n' ? at + 1 : at;
}

static bool is_word_byte(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_' || byte == '-';
}

static void word_paint(struct stroke *stroke)
{
	struct stroke after = *stroke;
	bool is_constant = !isdigit((unsigned char)*stroke->at) && *stroke->at != '-' &&
			   !is_next(stroke, "NULL");

	for (; after.at < after.end && is_word_byte(*after.at); after.at++)
		is_constant &= !islower((unsigned char)*after.at);
	if (is_next(&after, "=") && !is_next(&after, "=="))
		paint(stroke, ROLE_ARGNAME, after.at);
	else if (is_next(&after, "("))
		paint(stroke, ROLE_CALL, after.at);
	else
		paint(stroke, is_constant ? ROLE_CONST : ROLE_ARGVAL, after.at);
	if (is_next(stroke, "<") && !is_next(stroke, "<<"))
		paint(stroke, ROLE_ARGVAL, line_skip(stroke, ">")); /* A descriptor's path. */
}

static void argument_paint(struct stroke *stroke)
{
	if (is_next(stroke, " = ")) {
		paint(stroke, ROLE_PUNCT, stroke->at + strlen(" = "));
		stroke->painter->part = PART_RESULT;
	} else if (is_next(stroke, " <") || is_next(stroke, " ---")) {
		paint(stroke, ROLE_NONE, line_skip(stroke, ">"));
	} else if (is_next(stroke, "/* ")) {
		paint(stroke, ROLE_COMMENT, line_skip(stroke, " */"));
	} else if (*stroke->at == '"' || *stroke->at == '\'') {
		paint(stroke, ROLE_ARGVAL, string_end(stroke));
	} else if (is_word_byte(*stroke->at)) {
		word_paint(stroke);
	} else {
		paint(stroke, ROLE_PUNCT, stroke->at + 1);
	}
}

static void result_paint(struct stroke *stroke)
{
	if (*stroke->at == '"')
		paint(stroke, ROLE_RETVAL, string_end(stroke));
	else if (is_next(stroke, " /* "))
		paint(stroke, ROLE_COMMENT, line_skip(stroke, " */"));
	else if (is_next(stroke, " E") || is_next(stroke, " (errno "))
		paint(stroke, ROLE_ERROR, line_skip(stroke, ")"));
	else
		paint(stroke, ROLE_RETVAL, stroke->at + 1);
}

/* The indent, and the name of the call if that comes next. */
static void start_paint(struct stroke *stroke)
{
	if (*stroke->at == ' ') {
		paint(stroke, ROLE_NONE, stroke->at + 1);
		return;
	}
	if (is_next(stroke, "[depth ")) {
		paint(stroke, ROLE_NONE, line_skip(stroke, "]"));
		return;
	}
	stroke->painter->part = PART_ARGUMENTS;
	if (is_next(stroke, "+++") || is_next(stroke, "[ ") || is_next(stroke, "--- stopped"))
		paint(stroke, ROLE_NONE, line_skip(stroke, "\n"));
	else if (is_next(stroke, "--- "))
		paint(stroke, ROLE_NONE, stroke->at + strlen("--- "));
	else if (is_next(stroke, "<... "))
		paint(stroke, ROLE_SYSCALL, line_skip(stroke, " resumed>"));
	else if (!is_next(stroke, "}"))
		paint(stroke, ROLE_SYSCALL, line_skip(stroke, "(") - 1);
}

static const struct buf *painter_apply(struct writer_filter *self, const char *bytes, size_t size)
{
	static struct buf out;
	struct painter *painter = (struct painter *)self;
	struct stroke stroke = { painter, bytes, bytes + size, &out, ROLE_NONE };

	out.size = 0;
	while (stroke.at < stroke.end) {
		if (*stroke.at == '\n')
			painter->part = PART_PREFIX;
		if (*stroke.at == PAINT_MARK) {
			painter->part = PART_START;
			stroke.at++;
		} else if (painter->part == PART_PREFIX) {
			paint(&stroke, ROLE_NONE, stroke.at + 1);
		} else if (painter->part == PART_START) {
			start_paint(&stroke);
		} else if (painter->part == PART_ARGUMENTS) {
			argument_paint(&stroke);
		} else {
			result_paint(&stroke);
		}
	}
	paint(&stroke, ROLE_NONE, stroke.at);
	return &out;
}

struct painter painter_new(const struct palette *palette)
{
	return (struct painter){ { painter_apply }, palette, PART_PREFIX };
}
