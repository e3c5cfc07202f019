/*
 * An object becomes a struct, and a number an integer or a double. The elements of a CTF sequence
 * have one type and those of an array need not, so each becomes a string. Strings keep JSON's
 * escapes, since CTF's can hold neither a NUL nor bytes that are not UTF-8.
 */
#include "show/export/ctf_fields.h"

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>

static const char *string_end(const char *text)
{
	for (text++; *text != '"'; text++)
		text += *text == '\\';
	return text + 1;
}

static const char *value_end(const char *text)
{
	for (unsigned depth = 0; depth || !strchr(",]}", *text);) {
		depth += (*text == '[' || *text == '{') - (*text == ']' || *text == '}');
		text = *text == '"' ? string_end(text) : text + 1;
	}
	return text;
}

static const char *item_after(const char *end)
{
	return end + (*end == ',');
}

static void add_string(struct buf *values, const char *text, const char *end)
{
	bool is_quoted = *text == '"';

	buf_add(values, text + is_quoted, (end - is_quoted) - (text + is_quoted));
	buf_char(values, '\0');
}

/* These return the name of the type. This one adds nothing and returns NULL if none fits. */
static const char *add_number(struct buf *values, const char *text, const char *end)
{
	char *stop;

	errno = 0;

	uint64_t integer =
		*text == '-' ? (uint64_t)strtoll(text, &stop, 10) : strtoull(text, &stop, 10);

	if (stop != end) {
		buf_add(values, &(double){ strtod(text, NULL) }, sizeof(double));
		return "real";
	}
	if (errno)
		return NULL;
	buf_add(values, &integer, sizeof integer);
	return *text == '-' || integer <= INT64_MAX ? "int64" : "uint64";
}

static const char *add_scalar(struct buf *values, const char *text, const char *end)
{
	const char *type = *text == '-' || isdigit(*text) ? add_number(values, text, end) : NULL;

	if (type)
		return type;
	add_string(values, text, end);
	return "string";
}

static void add_sequence(struct buf *values, const char *array)
{
	size_t count_at = values->size;
	uint32_t count = 0;

	buf_add(values, &count, sizeof count);
	for (const char *item = array + 1, *end; *item != ']'; item = item_after(end), count++) {
		end = value_end(item);
		add_string(values, item, end);
	}
	memcpy(values->bytes + count_at, &count, sizeof count);
}

/*
 * Makes `key` an identifier that is not among `taken`, and adds it there. Readers drop the leading
 * underscore, which keeps it apart from the language's own words.
 */
static const char *name_claim(struct buf *taken, const char *key, const char *end)
{
	size_t start = taken->size;

	buf_add(taken, "\0_", 2);
	for (; key < end; key++)
		buf_char(taken, isalnum((uint8_t)*key) ? *key : '_');
	while (memmem(buf_string(taken), start + 1, taken->bytes + start, taken->size - start + 1))
		buf_char(taken, '_');
	return taken->bytes + start + 1;
}

void ctf_fields_add(struct buf *type, struct buf *values, const char *object)
{
	struct buf taken = { 0 };

	buf_text(type, "struct { ");
	for (const char *key = object + 1, *end; *key != '}'; key = item_after(end)) {
		const char *value = string_end(key) + strlen(":");
		const char *name = name_claim(&taken, key + 1, value - strlen("\":"));

		end = value_end(value);
		if (*value == '[') {
			buf_printf(type, "uint32 _%s_length; string %s[_%s_length]; ", name, name,
				   name);
			add_sequence(values, value);
			continue;
		}
		if (*value == '{')
			ctf_fields_add(type, values, value);
		else
			buf_text(type, add_scalar(values, value, end));
		buf_char(type, ' ');
		buf_text(type, name);
		buf_text(type, "; ");
	}
	buf_char(type, '}');
	buf_free(&taken);
}
