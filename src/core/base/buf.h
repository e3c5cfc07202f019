/* A growing run of bytes. All zero is empty. Appending is inline: every traced call goes through
 * it. */
#ifndef STRATA_BASE_BUF_H
#define STRATA_BASE_BUF_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct buf {
	char *bytes;
	size_t size, capacity;
};

void buf_grow(struct buf *buf, size_t more);
void buf_free(struct buf *buf);

/* Where `more` bytes can be written. Add what was used to `size`. */
static inline char *buf_room(struct buf *buf, size_t more)
{
	if (buf->capacity - buf->size <= more)
		buf_grow(buf, more);
	return buf->bytes + buf->size;
}

static inline void buf_add(struct buf *buf, const void *bytes, size_t size)
{
	memcpy(buf_room(buf, size), bytes, size);
	buf->size += size;
}

static inline void buf_char(struct buf *buf, char byte)
{
	*buf_room(buf, 1) = byte;
	buf->size++;
}

static inline void buf_text(struct buf *buf, const char *text)
{
	buf_add(buf, text, strlen(text));
}

static inline void buf_repeat(struct buf *buf, char byte, size_t count)
{
	memset(buf_room(buf, count), byte, count);
	buf->size += count;
}

/* The contents as a C string, good until the next change. */
static inline const char *buf_string(struct buf *buf)
{
	*buf_room(buf, 1) = '\0';
	return buf->bytes;
}

void buf_unsigned(struct buf *buf, uint64_t value);
void buf_signed(struct buf *buf, int64_t value);
void buf_varint(struct buf *buf, uint64_t value); /* LEB128 */
void buf_hex(struct buf *buf, uint64_t value);    /* As "%#x": 0, 0x1f. */
__attribute__((format(printf, 2, 3))) void buf_printf(struct buf *buf, const char *format, ...);

#endif
