/*
 * Debian builds its static libraries for glibc, and has none for musl. These are the few functions
 * of glibc's own that they call, so that the tests can link and run a strata on musl. strata's own
 * code must need none of them. The fortified ones check nothing here.
 */
// NOLINTBEGIN(misc-unused-parameters,readability-inconsistent-*)
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The body of a variadic function that hands its arguments on as `rest`. */
#define PASS_ON(call)                                                                              \
	va_list rest;                                                                              \
	va_start(rest, format);                                                                    \
	int result = call;                                                                         \
	va_end(rest);                                                                              \
	return result

int __asprintf_chk(char **text, int flag, const char *format, ...)
{
	PASS_ON(vasprintf(text, format, rest));
}

int __fprintf_chk(FILE *file, int flag, const char *format, ...)
{
	PASS_ON(vfprintf(file, format, rest));
}

int __printf_chk(int flag, const char *format, ...)
{
	PASS_ON(vprintf(format, rest));
}

int __snprintf_chk(char *text, size_t size, int flag, size_t room, const char *format, ...)
{
	PASS_ON(vsnprintf(text, size, format, rest));
}

int __sprintf_chk(char *text, int flag, size_t room, const char *format, ...)
{
	PASS_ON(vsprintf(text, format, rest));
}

int __vasprintf_chk(char **text, int flag, const char *format, va_list rest)
{
	return vasprintf(text, format, rest);
}

int __vsnprintf_chk(char *text, size_t size, int flag, size_t room, const char *format,
		    va_list rest)
{
	return vsnprintf(text, size, format, rest);
}

int __vsprintf_chk(char *text, int flag, size_t room, const char *format, va_list rest)
{
	return vsprintf(text, format, rest);
}

void *__memcpy_chk(void *to, const void *from, size_t size, size_t room)
{
	return memcpy(to, from, size);
}

char *__stpcpy_chk(char *to, const char *from, size_t room)
{
	return stpcpy(to, from);
}

char *__strcat_chk(char *to, const char *from, size_t room)
{
	return strcat(to, from);
}

char *__strcpy_chk(char *to, const char *from, size_t room)
{
	return strcpy(to, from);
}

char *__strncpy_chk(char *to, const char *from, size_t size, size_t room)
{
	return strncpy(to, from, size);
}

char *__realpath_chk(const char *path, char *resolved, size_t room)
{
	return realpath(path, resolved);
}

long __fdelt_chk(long fd)
{
	return fd / (8 * (long)sizeof(long));
}

int __open64_2(const char *path, int flags)
{
	return open(path, flags);
}

void *__sched_cpualloc(size_t count)
{
	return malloc((count + 63) / 64 * 8);
}

void __sched_cpufree(void *set)
{
	free(set);
}

void error(int status, int number, const char *format, ...)
{
	fprintf(stderr, "%s: %s\n", format, strerror(number));
	if (status)
		exit(status);
}

/* glibc's headers declare these two, in other words. */
int large_fcntl(int fd, int command, long argument) __asm__("fcntl64");
void *unbounded_memchr(const char *bytes, int byte) __asm__("rawmemchr");

int large_fcntl(int fd, int command, long argument)
{
	return fcntl(fd, command, argument);
}

void *unbounded_memchr(const char *bytes, int byte)
{
	while (*bytes != (char)byte)
		bytes++;
	return (void *)bytes;
}
// NOLINTEND(misc-unused-parameters,readability-inconsistent-*)
