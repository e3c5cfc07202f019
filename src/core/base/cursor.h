/* The one way to parse untrusted bytes: each read is checked, and fails without moving. */
#ifndef STRATA_BASE_CURSOR_H
#define STRATA_BASE_CURSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *next;
	size_t left;
};

static inline bool cursor_take(struct cursor *in, size_t size, const uint8_t **bytes)
{
	if (size > in->left)
		return false;
	*bytes = in->next;
	in->next += size;
	in->left -= size;
	return true;
}

static inline bool cursor_copy(struct cursor *in, void *into, size_t size)
{
	const uint8_t *bytes;

	if (!cursor_take(in, size, &bytes))
		return false;
	if (size)
		memcpy(into, bytes, size);
	return true;
}

/* A little-endian integer of up to 8 bytes. */
static inline bool cursor_uint(struct cursor *in, size_t size, uint64_t *value)
{
	*value = 0;
	return cursor_copy(in, value, size);
}

/* An unsigned LEB128 integer. */
static inline bool cursor_varint(struct cursor *in, uint64_t *value)
{
	const uint8_t *bytes;

	if (in->left && *in->next < 0x80) {
		*value = *in->next;
		return cursor_take(in, 1, &bytes);
	}
	*value = 0;
	for (size_t i = 0; i < in->left && i < 10; i++) {
		*value |= (uint64_t)(in->next[i] & 0x7f) << (7 * i);
		if (in->next[i] < 0x80)
			return cursor_take(in, i + 1, &bytes);
	}
	return false;
}

/* A NUL-terminated string. */
static inline bool cursor_string(struct cursor *in, const char **text)
{
	const uint8_t *nul = in->left ? memchr(in->next, 0, in->left) : NULL, *bytes;

	if (!nul || !cursor_take(in, nul + 1 - in->next, &bytes))
		return false;
	*text = (const char *)bytes;
	return true;
}

#endif
