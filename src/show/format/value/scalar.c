/* Strings and unusual numbers. Tracee bytes leave here as printable ASCII or as checked UTF-8. */
#include "show/format/value/scalar.h"

#include <fcntl.h>
#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/utf8.h"
#include "show/decode/real.h"
#include "show/format/value/format.h"

static const char hex_digits[] = "0123456789abcdef";

static bool is_printable(uint8_t byte)
{
	return byte >= ' ' && byte <= '~';
}

static bool has_short_escape(uint8_t byte)
{
	return byte >= '\t' && byte <= '\r';
}

static char *put_hex(char *at, uint8_t byte)
{
	*at++ = hex_digits[byte >> 4];
	*at++ = hex_digits[byte & 0xf];
	return at;
}

static char *put_hex_escape(char *at, uint8_t byte)
{
	*at++ = '\\';
	*at++ = 'x';
	return put_hex(at, byte);
}

/* All three digits are needed only where a digit follows. */
static char *put_octal_escape(char *at, uint8_t byte, bool is_padded)
{
	*at++ = '\\';
	if (is_padded || byte >= 0100)
		*at++ = '0' + (byte >> 6);
	if (is_padded || byte >= 010)
		*at++ = '0' + (byte >> 3 & 7);
	*at++ = '0' + (byte & 7);
	return at;
}

static bool is_all_text(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (!is_printable(bytes[i]) && !has_short_escape(bytes[i]))
			return false;
	return true;
}

/* Copies, eight at a time, the first bytes that need no escape. Returns how many. */
static size_t plain_copy(char *to, const uint8_t *bytes, size_t size)
{
	const uint64_t ones = 0x0101010101010101;
	size_t done = 0;

	for (uint64_t word; size - done >= sizeof word; done += sizeof word) {
		memcpy(&word, bytes + done, sizeof word);

		/* Each term sets the top bit of a byte that it objects to. */
		uint64_t odd = word | (word + ones) | (word - ones * ' ') |
			       ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones);

		if (odd & ones << 7)
			break;
		memcpy(to + done, &word, sizeof word);
	}
	return done;
}

void format_escaped(struct buf *out, const uint8_t *bytes, size_t size, enum hex_strings hex,
		    const char *delimiters)
{
	char *at = buf_room(out, 4 * size);
	bool is_hex = hex == HEX_ALL || (hex == HEX_NON_ASCII && !is_all_text(bytes, size));
	size_t i = is_hex || delimiters ? 0 : plain_copy(at, bytes, size);

	for (at += i; i < size; i++) {
		uint8_t byte = bytes[i];

		if (is_hex) {
			at = put_hex_escape(at, byte);
		} else if (is_printable(byte) && !(delimiters && strchr(delimiters, byte))) {
			if (byte == '"' || byte == '\\')
				*at++ = '\\';
			*at++ = byte;
		} else if (has_short_escape(byte)) {
			*at++ = '\\';
			*at++ = "tnvfr"[byte - '\t'];
		} else {
			bool precedes_digit = i + 1 < size && (bytes[i + 1] & ~7) == '0';

			at = hex == HEX_NON_ASCII_CHARS
				     ? put_hex_escape(at, byte)
				     : put_octal_escape(at, byte, precedes_digit);
		}
	}
	out->size = at - out->bytes;
}

void format_data(struct buf *out, const uint8_t *bytes, size_t size, bool is_cut,
		 enum hex_strings hex)
{
	buf_char(out, '"');
	format_escaped(out, bytes, size, hex, NULL);
	if (is_cut)
		buf_text(out, "\"...");
	else
		buf_char(out, '"');
}

static void octal_add(struct buf *out, uint64_t number)
{
	char digits[24], *end = digits + sizeof digits, *at = end;

	for (; number || end - at < 2; number >>= 3)
		*--at = '0' + (number & 7);
	*--at = '0';
	buf_add(out, at, end - at);
}

static void char_add(struct buf *out, uint8_t byte, enum hex_strings hex)
{
	buf_char(out, '\'');
	if (byte == '\'' || byte == '"')
		buf_text(out, byte == '"' ? "\"" : "\\'");
	else
		format_escaped(out, &byte, 1, hex, NULL);
	buf_char(out, '\'');
}

void format_any_integer(struct buf *out, enum number_format format, uint64_t number,
			enum hex_strings hex)
{
	if (format == NUMBER_POINTER && !number)
		buf_text(out, "NULL");
	else if (format == NUMBER_POINTER || format == NUMBER_ADDRESS || format == NUMBER_HEX)
		buf_hex(out, number);
	else if (format == NUMBER_UNSIGNED)
		buf_unsigned(out, number);
	else if (format == NUMBER_OCTAL)
		octal_add(out, number);
	else if (format == NUMBER_CHAR)
		char_add(out, number, hex);
	else if (format == NUMBER_BOOL && number <= 1)
		buf_text(out, number ? "true" : "false");
	else if (format == NUMBER_DIRFD && (int64_t)number == AT_FDCWD)
		buf_text(out, "AT_FDCWD");
	else
		buf_signed(out, number);
}

void format_name(struct buf *out, const char *name)
{
	const uint8_t *bytes = (const uint8_t *)name, *end = bytes + strlen(name);
	char *at = buf_room(out, 4 * (end - bytes));

	while (bytes < end) {
		uint32_t code;
		size_t length;

		if (is_printable(*bytes)) {
			*at++ = *bytes++;
		} else if ((length = utf8_read(bytes, end - bytes, &code)) &&
			   !code_is_control(code)) {
			at = mempcpy(at, bytes, length);
			bytes += length;
		} else {
			at = put_hex_escape(at, *bytes++);
		}
	}
	out->size = at - out->bytes;
}

static char *put_json_escape(char *at, uint32_t code)
{
	*at++ = '\\';
	if (code == '\n' || code == '\t' || code == '\r') {
		*at++ = "tnvfr"[code - '\t'];
		return at;
	}
	*at++ = 'u';
	return put_hex(put_hex(at, code >> 8), code);
}

void format_json_string(struct buf *out, const void *bytes, size_t size)
{
	const uint8_t *next = bytes;
	char *at = buf_room(out, 6 * size + 2);

	*at++ = '"';
	for (size_t length; size > 0; next += length, size -= length) {
		uint32_t code = *next;

		length = code < 0x80 ? 1 : utf8_read(next, size, &code);
		if (length == 0) {
			/* A lone surrogate, which no valid text can be mistaken for. */
			at = put_json_escape(at, 0xdc00 | *next);
			length = 1;
		} else if (length == 1 && is_printable(code)) {
			if (code == '"' || code == '\\')
				*at++ = '\\';
			*at++ = code;
		} else if (code_is_control(code)) {
			at = put_json_escape(at, code);
		} else {
			at = mempcpy(at, next, length);
		}
	}
	*at++ = '"';
	out->size = at - out->bytes;
}

static long double real_parse(const char *text, size_t size)
{
	if (size == sizeof(float))
		return strtof(text, NULL);
	return size == sizeof(double) ? strtod(text, NULL) : real_round(strtold(text, NULL));
}

void format_real(struct buf *out, const struct value *value)
{
	int digits = value->size == sizeof(float)    ? FLT_DIG
		     : value->size == sizeof(double) ? DBL_DIG
						     : REAL_DIGITS;
	char text[48];

	for (int most = digits + 3; digits <= most; digits++) {
		snprintf(text, sizeof text, "%.*Lg", digits, *value->real);
		if (real_parse(text, value->size) == *value->real)
			break;
	}
	buf_text(out, text);
}

void format_wide(struct buf *out, const struct value *value, unsigned base)
{
	char digits[40], *at = digits + sizeof digits;
	__uint128_t number;

	memcpy(&number, value->bytes, sizeof number);
	if (value->format == NUMBER_SIGNED && number >> 127) {
		buf_char(out, '-');
		number = -number;
	}
	if (base == 16 && number)
		buf_text(out, "0x");
	do
		*--at = "0123456789abcdef"[number % base];
	while (number /= base);
	buf_add(out, at, digits + sizeof digits - at);
}
