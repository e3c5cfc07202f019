#include "core/base/buf.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/alloc.h"

enum { FIRST_CAPACITY = 128, DECIMAL_DIGITS_MAX = 20 };

void buf_grow(struct buf *buf, size_t more)
{
	size_t capacity = MAX(FIRST_CAPACITY, MAX(2 * buf->capacity, buf->size + more + 1));

	buf->bytes = xreallocarray(buf->bytes, capacity, 1);
	buf->capacity = capacity;
}

void buf_free(struct buf *buf)
{
	free(buf->bytes);
	*buf = (struct buf){ 0 };
}

void buf_unsigned(struct buf *buf, uint64_t value)
{
	char *digits = buf_room(buf, DECIMAL_DIGITS_MAX);
	size_t count = 1;

	for (uint64_t power = 10; value >= power && count < DECIMAL_DIGITS_MAX; power *= 10)
		count++;
	buf->size += count;
	/* Two digits at a time halve the chain of divisions. */
	for (; count > 1; value /= 100) {
		uint8_t pair = value % 100;

		digits[--count] = (char)('0' + pair % 10);
		digits[--count] = (char)('0' + pair / 10);
	}
	if (count)
		digits[0] = (char)('0' + value);
}

void buf_signed(struct buf *buf, int64_t value)
{
	if (value < 0)
		buf_char(buf, '-');
	buf_unsigned(buf, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void buf_varint(struct buf *buf, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		buf_char(buf, (char)(value | 0x80));
	buf_char(buf, (char)value);
}

void buf_hex(struct buf *buf, uint64_t value)
{
	if (value == 0) {
		buf_char(buf, '0');
		return;
	}
	buf_text(buf, "0x");

	size_t count = (64 - __builtin_clzll(value) + 3) / 4;
	char *digits = buf_room(buf, count);

	buf->size += count;
	for (; count > 0; value >>= 4)
		digits[--count] = "0123456789abcdef"[value & 0xf];
}

void buf_printf(struct buf *buf, const char *format, ...)
{
	for (size_t room = FIRST_CAPACITY;;) {
		va_list args;

		va_start(args, format);
		int length = vsnprintf(buf_room(buf, room), room, format, args);
		va_end(args);
		if (length < 0)
			return;
		if ((size_t)length < room) {
			buf->size += length;
			return;
		}
		room = (size_t)length + 1;
	}
}
