/*
 * The field "exact". jq and JavaScript keep numbers as doubles, which round integers from 2^53 up.
 * So each field that has such an integer anywhere in it is repeated under "exact", with those
 * integers as strings. It works on JSON that is already formatted, and so serves every kind of
 * object.
 */
#include <string.h>

#include "show/format/value/format.h"

static const char first_unsafe[] = "9007199254740992";

enum { UNSAFE_DIGITS = sizeof first_unsafe - 1 };

static bool is_digit(char letter)
{
	return letter >= '0' && letter <= '9';
}

static size_t digits_count(const char *text, const char *end)
{
	const char *at = text;

	while (at < end && is_digit(*at))
		at++;
	return at - text;
}

/*
 * Every line comes through here, so it takes 8 bytes at a time. One of those steps lies wholly in
 * any run of 16 digits, and the upper half of a digit is always 3.
 */
static bool has_many_digits(const char *text, size_t size)
{
	uint64_t step;

	for (size_t at = 0; at + sizeof step <= size; at += sizeof step) {
		size_t first = at;

		memcpy(&step, text + at, sizeof step);
		if ((step & UINT64_C(0xf0f0f0f0f0f0f0f0)) != UINT64_C(0x3030303030303030))
			continue;
		while (first && is_digit(text[first - 1]))
			first--;
		if (digits_count(text + first, text + size) >= UNSAFE_DIGITS)
			return true;
	}
	return false;
}

/* A token is a string, a number, or any other one byte. */
static const char *token_end(const char *token, const char *end)
{
	const char *at = token + 1;

	if (*token == '"') {
		while (at < end && *at != '"')
			at += *at == '\\' ? 2 : 1;
		return at < end ? at + 1 : end;
	}
	if (*token == '-' || is_digit(*token))
		while (at < end && !strchr(",]}", *at))
			at++;
	return at;
}

static bool token_is_unsafe(const char *token, const char *end)
{
	const char *digits = token + (*token == '-');
	size_t count = digits_count(digits, end);

	if (digits + count != end || count < UNSAFE_DIGITS)
		return false;
	return count > UNSAFE_DIGITS || memcmp(digits, first_unsafe, count) >= 0;
}

/* Adds a comma and the field at `text`, if it has an unsafe integer. Returns where it ends. */
static const char *field_copy(struct buf *exact, const char *text, const char *end)
{
	size_t start = exact->size;
	bool is_needed = false;

	buf_char(exact, ',');
	for (int depth = 0; text < end && (depth || *text != ',');) {
		const char *next = token_end(text, end);
		bool is_unsafe = token_is_unsafe(text, next);

		depth += (*text == '[' || *text == '{') - (*text == ']' || *text == '}');
		buf_repeat(exact, '"', is_unsafe);
		buf_add(exact, text, next - text);
		buf_repeat(exact, '"', is_unsafe);
		is_needed |= is_unsafe;
		text = next;
	}
	if (!is_needed)
		exact->size = start;
	return text;
}

void format_json_exact(struct buf *out, size_t start)
{
	const char *text = out->bytes + start, *end = out->bytes + out->size;
	struct buf exact = { 0 };

	if (!has_many_digits(text, end - text))
		return;
	while (text < end)
		text = field_copy(&exact, text + 1, end);
	if (exact.size) {
		buf_text(out, ",\"exact\":{");
		buf_add(out, exact.bytes + 1, exact.size - 1);
		buf_char(out, '}');
	}
	buf_free(&exact);
}

void format_json_line_end(struct buf *out)
{
	const char *newline = memrchr(out->bytes, '\n', out->size);

	format_json_exact(out, newline ? newline + 1 - out->bytes : 0);
	buf_text(out, "}\n");
}
