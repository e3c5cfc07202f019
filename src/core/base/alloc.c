#include "core/base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/diag.h"

static bool (*on_failure)(void);

void alloc_on_failure(bool (*make_room)(void))
{
	on_failure = make_room;
}

static _Noreturn void give_up(void)
{
	diag_fail("out of memory; trace less, or raise the limit (ulimit -v)");
}

/* Returns only if the allocation is worth trying again. */
static void alloc_make_room(void)
{
	if (!on_failure || !on_failure())
		give_up();
}

void alloc_fail(void)
{
	alloc_make_room();
	give_up();
}

void *xmalloc(size_t size)
{
	void *memory;

	while (!(memory = malloc(MAX(size, 1))))
		alloc_make_room();
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	void *memory;

	while (!(memory = calloc(MAX(count, 1), MAX(size, 1))))
		alloc_make_room();
	return memory;
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	void *memory;

	while (!(memory = reallocarray(old, MAX(count, 1), MAX(size, 1))))
		alloc_make_room();
	return memory;
}

void *xmemdup(const void *bytes, size_t size)
{
	void *copy = xmalloc(size);

	return size ? memcpy(copy, bytes, size) : copy;
}

char *xstrdup(const char *text)
{
	return xmemdup(text, strlen(text) + 1);
}

char *xstrndup(const char *text, size_t length)
{
	char *copy;

	while (!(copy = strndup(text, length)))
		alloc_make_room();
	return copy;
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	for (;; alloc_make_room()) {
		va_start(args, format);
		int length = vasprintf(&text, format, args);
		va_end(args);
		if (length >= 0)
			return text;
	}
}

void *vec_grow(void *items, size_t count, size_t *capacity, size_t item_size)
{
	if (items && count < *capacity)
		return items;

	size_t larger = MAX(8, 2 * count);

	items = xreallocarray(items, larger, item_size);
	*capacity = larger;
	return items;
}
