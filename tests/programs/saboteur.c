// build: $CC -D_GNU_SOURCE -O1 -fno-builtin -shared -fPIC -o $OUT $SRC
/*
 * Preloaded into strata, this makes a library function go wrong in the keeper once the file
 * "sabotage" exists. $SABOTAGE_IN names the function, and $SABOTAGE says what happens: segv, abort,
 * overflow (of the stack), or starve, after which allocations fail until strata unmaps something.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

enum { NAME_SIZE = 16, FRAME_SIZE = 1024 };

static bool is_starving;

static bool is_due(const char *function)
{
	const char *chosen = getenv("SABOTAGE_IN");
	char name[NAME_SIZE];

	return chosen && strcmp(chosen, function) == 0 && prctl(PR_GET_NAME, name) == 0 &&
	       strcmp(name, "strata-keeper") == 0 && access("sabotage", F_OK) == 0;
}

static int descend(const volatile char *above)
{
	volatile char frame[FRAME_SIZE] = { *above };

	return *above ? descend(frame) + frame[1] : 0;
}

static void sabotage(const char *function)
{
	static int *volatile nowhere;
	static bool has_starved;
	const char *how = getenv("SABOTAGE");

	if (!how || has_starved || !is_due(function))
		return;
	if (strcmp(how, "segv") == 0)
		*nowhere = 1; /* NOLINT(clang-analyzer-core.NullDereference) */
	else if (strcmp(how, "abort") == 0)
		abort();
	else if (strcmp(how, "overflow") == 0)
		descend("1");
	else
		is_starving = has_starved = true;
}

int munmap(void *address, size_t size)
{
	is_starving = false;
	return (int)syscall(SYS_munmap, address, size);
}

void *malloc(size_t size)
{
	static void *(*next)(size_t);

	next = next ? next : NEXT(malloc);
	errno = is_starving ? ENOMEM : errno;
	return is_starving ? NULL : next(size);
}

void *calloc(size_t nmemb, size_t size)
{
	static void *(*next)(size_t, size_t);

	next = next ? next : NEXT(calloc);
	errno = is_starving ? ENOMEM : errno;
	return is_starving ? NULL : next(nmemb, size);
}

void *reallocarray(void *ptr, size_t nmemb, size_t size)
{
	return is_starving ? NULL : realloc(ptr, nmemb * size);
}

/* None of these takes more than six words, and passing on more than it takes does no harm. */
#define SABOTAGED(function)                                                                        \
	long sabotaged_##function(long a, long b, long c, long d, long e,                          \
				  long f) __asm__(#function);                                      \
	long sabotaged_##function(long a, long b, long c, long d, long e, long f)                  \
	{                                                                                          \
		static long (*next)(long, long, long, long, long, long);                           \
                                                                                                   \
		next = next ? next : (__typeof__(next))dlsym(RTLD_NEXT, #function);                \
		sabotage(#function);                                                               \
		return next(a, b, c, d, e, f);                                                     \
	}

SABOTAGED(inet_ntop)
SABOTAGED(fnmatch)
SABOTAGED(deflate)
SABOTAGED(ZSTD_compress2)
SABOTAGED(dwarf_begin_elf)
SABOTAGED(dwarf_next_cfi)
SABOTAGED(dwarf_cfi_addrframe)
SABOTAGED(dwarf_getsrc_die)
SABOTAGED(dwarf_child)
SABOTAGED(wait4)
