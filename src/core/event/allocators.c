#include "core/event/allocators.h"

#include <string.h>

#define SIZED "func f(size: size) -> ptr"
#define ALIGNED "func f(alignment: size, size: size) -> ptr"
#define FREEING "func f(ptr: ptr)"

#define NOTHROW "RKSt9nothrow_t"
#define ALIGN "St11align_val_t"
#define FORMS(stem) stem " " stem NOTHROW " " stem ALIGN " " stem ALIGN NOTHROW
#define DELETES(stem) FORMS(stem) " " stem "? " stem "?" ALIGN

/* C++'s operators are here since they round sizes up, and need not be built on malloc. */
const struct allocator allocators[] = {
	{ "malloc", SIZED, .size = 1, .symbols = "malloc" },
	{ "valloc", SIZED, .size = 1, .symbols = "valloc" },
	{ "pvalloc", SIZED, .size = 1, .symbols = "pvalloc" },
	{ "calloc", "func f(nmemb: size, size: size) -> ptr", .count = 1, .size = 2,
	  .symbols = "calloc" },
	{ "realloc", "func f(ptr: ptr, size: size) -> ptr", .old = 1, .size = 2,
	  .symbols = "realloc" },
	{ "reallocarray", "func f(ptr: ptr, nmemb: size, size: size) -> ptr", .old = 1, .count = 2,
	  .size = 3, .symbols = "reallocarray" },
	{ "aligned_alloc", ALIGNED, .size = 2, .symbols = "aligned_alloc" },
	{ "memalign", ALIGNED, .size = 2, .symbols = "memalign" },
	{ "posix_memalign", "func f(memptr: out(!ret) ptr, alignment: size, size: size) -> errno",
	  .into = 1, .size = 3, .symbols = "posix_memalign" },
	{ "free", FREEING, .old = 1, .symbols = "free cfree free_sized free_aligned_sized" },
	{ "operator new", SIZED, .size = 1, .symbols = FORMS("_Znw?") },
	{ "operator new[]", SIZED, .size = 1, .symbols = FORMS("_Zna?") },
	{ "operator delete", FREEING, .old = 1, .symbols = DELETES("_ZdlPv") },
	{ "operator delete[]", FREEING, .old = 1, .symbols = DELETES("_ZdaPv") },
	{ 0 },
};

const struct allocator *allocator_find(const char *name)
{
	for (const struct allocator *next = allocators; next->name; next++)
		if (strcmp(next->name, name) == 0)
			return next;
	return NULL;
}
