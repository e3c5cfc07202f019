#include "core/base/compat.h"

#include <dirent.h>
#include <stdlib.h>

#include "core/base/alloc.h"

#ifdef LACKS_CLOSEFROM
void closefrom(int lowest)
{
	DIR *folder = opendir("/proc/self/fd");

	if (!folder) {
		for (long fd = lowest, limit = sysconf(_SC_OPEN_MAX); fd < limit; fd++)
			close((int)fd);
		return;
	}
	for (struct dirent *entry; (entry = readdir(folder));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (entry->d_name[0] != '.' && fd >= lowest && fd != dirfd(folder))
			close(fd);
	}
	closedir(folder);
}
#endif

#ifdef LACKS_SIGABBREV_NP
const char *sigabbrev_np(int signal)
{
	static const char *const names[] = {
		NULL,     "HUP",  "INT",    "QUIT", "ILL",   "TRAP", "ABRT", "BUS",
		"FPE",    "KILL", "USR1",   "SEGV", "USR2",  "PIPE", "ALRM", "TERM",
		"STKFLT", "CHLD", "CONT",   "STOP", "TSTP",  "TTIN", "TTOU", "URG",
		"XCPU",   "XFSZ", "VTALRM", "PROF", "WINCH", "POLL", "PWR",  "SYS",
	};

	return (size_t)signal < ARRAY_LENGTH(names) ? names[signal] : NULL;
}
#endif

#ifndef __GLIBC__
char *compat_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return (char *)(slash ? slash + 1 : path);
}

static void ignore(int signal)
{
	(void)signal;
}

/*
 * musl unblocks signal 34 as the first handler is installed. That is got over with here, so that
 * the command can still inherit the mask that strata was started with.
 */
__attribute__((constructor)) static void keep_inherited_mask(void)
{
	struct sigaction former;
	sigset_t all, inherited;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &inherited);
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = ignore }, &former);
	sigaction(SIGSEGV, &former, NULL);
	sigprocmask(SIG_SETMASK, &inherited, NULL);
}
#endif

#ifdef LACKS_TEP_SET_LOGLEVEL
/* Before 1.3, libtraceevent is silenced by overriding a weak function, which has had two names. */
void warning(const char *format, ...);
void tep_warning(const char *format, ...);

void warning(const char *format, ...)
{
	(void)format;
}

void tep_warning(const char *format, ...)
{
	(void)format;
}
#endif

#ifdef STATIC_BUILD
/*
 * The linker sends dlopen here. libtraceevent and libdw refer to it for plugins that strata does
 * not use, and the real one would load a second libc from whatever system strata was copied into.
 */
void *refuse_dlopen(const char *path, int flags) __asm__("__wrap_dlopen");

__attribute__((used)) void *refuse_dlopen(const char *path, int flags)
{
	(void)path;
	(void)flags;
	return NULL;
}
#endif
