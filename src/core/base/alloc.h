/*
 * Allocation that never returns NULL, and arrays that grow. Without memory strata exits, or jumps
 * out of guarded code (core/base/guard.h). So a container notes its new capacity only once it has
 * the memory.
 */
#ifndef STRATA_BASE_ALLOC_H
#define STRATA_BASE_ALLOC_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/param.h> /* MIN, MAX */

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* Has `make_room` run when an allocation fails. It returns true to have that tried again. */
void alloc_on_failure(bool (*make_room)(void));

/* For a library's allocation that has failed, and can't be tried again. */
__attribute__((noreturn)) void alloc_fail(void);

__attribute__((returns_nonnull)) void *xmalloc(size_t size);
__attribute__((returns_nonnull)) void *xcalloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *xreallocarray(void *old, size_t count, size_t size);
__attribute__((returns_nonnull)) void *xmemdup(const void *bytes, size_t size);
__attribute__((returns_nonnull)) char *xstrdup(const char *text);
__attribute__((returns_nonnull)) char *xstrndup(const char *text, size_t length);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *xasprintf(const char *format, ...);

/* A growing array. All zero is empty; free(items) ends it. */
#define VEC(type)                                                                                  \
	struct {                                                                                   \
		__typeof__(type) *items;                                                           \
		size_t count, capacity;                                                            \
	}

#define VEC_PUSH(vec, ...)                                                                         \
	do {                                                                                       \
		(vec)->items = vec_grow((vec)->items, (vec)->count, &(vec)->capacity,              \
					sizeof *(vec)->items);                                     \
		(vec)->items[(vec)->count] = (__VA_ARGS__);                                        \
		(vec)->count++;                                                                    \
	} while (0)

/* Gives `to`, whose own items are not freed, a copy of `from`'s. */
#define VEC_COPY(to, from)                                                                         \
	do {                                                                                       \
		(to)->items = xmemdup((from)->items, (from)->count * sizeof *(from)->items);       \
		(to)->count = (to)->capacity = (from)->count;                                      \
	} while (0)

/* Adds zeroed elements until there is one at `index`. */
#define VEC_REACH(vec, index)                                                                      \
	while ((vec)->count <= (index))                                                            \
	VEC_PUSH(vec, (__typeof__(*(vec)->items)){ 0 })

/* `item` points to each element in turn. */
#define VEC_FOR_EACH(item, vec)                                                                    \
	for (__typeof__(*(vec)->items) *(item) = (vec)->items;                                     \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)

/* `items`, or a larger copy, with room for one more than `count`. */
__attribute__((returns_nonnull)) void *vec_grow(void *items, size_t count, size_t *capacity,
						size_t item_size);

#endif
