#include "core/base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/diag.h"

static void *checked(void *memory)
{
	if (!memory)
		diag_fail("out of memory; trace less, or raise the limit (ulimit -v)");
	return memory;
}

void *xmalloc(size_t size)
{
	return checked(malloc(MAX(size, 1)));
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(MAX(count, 1), MAX(size, 1)));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, MAX(count, 1), MAX(size, 1)));
}

void *xmemdup(const void *bytes, size_t size)
{
	void *copy = xmalloc(size);

	return size ? memcpy(copy, bytes, size) : copy;
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
	return checked(strndup(text, length));
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	int length = vasprintf(&text, format, args);
	va_end(args);
	return checked(length < 0 ? NULL : text);
}

void *vec_grow(void *items, size_t count, size_t *capacity, size_t item_size)
{
	if (items && count < *capacity)
		return items;
	*capacity = MAX(8, 2 * count);
	return xreallocarray(items, *capacity, item_size);
}
