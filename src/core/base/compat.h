/*
 * What glibc 2.31, musl or the headers of Linux 5.3 lack, or have in another form. The rest of
 * strata is written as for a recent glibc, and includes this where it needs one of these.
 *
 * configure defines LACKS_NAME for each function that the libraries do not declare. Constants are
 * the kernel's, and are the same on x86-64 and aarch64.
 */
#ifndef STRATA_BASE_COMPAT_H
#define STRATA_BASE_COMPAT_H

#include <linux/futex.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef CLOSE_RANGE_UNSHARE
#define CLOSE_RANGE_UNSHARE (1U << 1)
#endif
#ifndef CLOSE_RANGE_CLOEXEC
#define CLOSE_RANGE_CLOEXEC (1U << 2)
#endif
#ifndef FUTEX_LOCK_PI2
#define FUTEX_LOCK_PI2 13
#endif
#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif
#ifndef PR_SET_SYSCALL_USER_DISPATCH
#define PR_SET_SYSCALL_USER_DISPATCH 59
#define PR_SYS_DISPATCH_OFF 0
#define PR_SYS_DISPATCH_ON 1
#endif
#ifndef SYSCALL_DISPATCH_FILTER_ALLOW
#define SYSCALL_DISPATCH_FILTER_ALLOW 0
#define SYSCALL_DISPATCH_FILTER_BLOCK 1
#endif
#ifndef RENAME_EXCHANGE
#define RENAME_EXCHANGE (1 << 1)
#endif
#ifndef SYS_pidfd_getfd
#define SYS_pidfd_getfd 438
#endif

#ifndef DEFFILEMODE
#define DEFFILEMODE 0666
#endif
#ifndef W_EXITCODE
#define W_EXITCODE(code, signal) ((code) << 8 | (signal))
#endif
#ifndef W_STOPCODE
#define W_STOPCODE(signal) ((signal) << 8 | 0x7f)
#endif

#ifdef LACKS_CLOSEFROM
void closefrom(int lowest);
#endif

#ifdef LACKS_SIGABBREV_NP
const char *sigabbrev_np(int signal);
#endif

#ifdef LACKS_STRERRORNAME_NP
#define strerrorname_np strerror /* Only the log of -d shows it. */
#endif

#ifdef LACKS_MALLOPT
#define mallopt(option, value) ((void)(value))
#endif

#ifdef LACKS_TGKILL
static inline int tgkill(pid_t pid, pid_t tid, int signal)
{
	return (int)syscall(SYS_tgkill, pid, tid, signal);
}
#endif

#ifdef LACKS_STATX
#include <linux/stat.h>

static inline int statx(int folder, const char *path, int flags, unsigned mask, struct statx *file)
{
	return (int)syscall(SYS_statx, folder, path, flags, mask, file);
}
#endif

#ifndef __GLIBC__
/* musl has only POSIX's basename, which may write to its argument. */
#define basename(path) compat_basename(path)
char *compat_basename(const char *path);

/* musl's always fails, because Linux schedules threads where POSIX speaks of processes. */
#define sched_getscheduler(tid) ((int)syscall(SYS_sched_getscheduler, tid))

/*
 * musl keeps signal 34 for itself, and leaves it out of a full set and of the former mask. For a
 * program on glibc it is SIGRTMIN, which must be inherited as it was and must not kill strata.
 */
#define sigfillset(set) memset(set, 0xff, sizeof(sigset_t))
#define sigprocmask(how, set, former) syscall(SYS_rt_sigprocmask, how, set, former, _NSIG / 8)
#endif

#endif
