#include "capture/ptrace/policy.h"

#include <errno.h>
#include <sched.h>

#include "capture/ptrace/tracer.h"
#include "core/base/alloc.h"
#include "core/desc/syscalls.h"

enum { NEED_CLASSES = NEED_ORDER | NEED_PROTOCOLS };

/* clang-format off */
#define READS { TIMEOUT_RECEIVE, 0, EAGAIN, DATA_NONE, 0, true }
#define WRITES(data) { TIMEOUT_SEND, 0, EAGAIN, data, 0, true }
#define RECEIVES(data, flags_argument) { TIMEOUT_RECEIVE, 0, EAGAIN, data, flags_argument, false }
#define SENDS(data, flags_argument) { TIMEOUT_SEND, 0, EAGAIN, data, flags_argument, false }
/* clang-format on */

static const struct policy_row rows[] = {
	/* Births and deaths bring ptrace events, so the filter need not stop most of them. */
	{ "clone", POLICY_CLONE, NEED_ALWAYS, .watch = WATCH_FLAG, .argument = 0,
	  .flag = CLONE_UNTRACED },
	{ "clone3", POLICY_CLONE3, NEED_ALWAYS, .watch = WATCH_ALL },
	{ "fork", POLICY_FORK, NEED_IN_AGENT, .watch = WATCH_ALL },
	{ "vfork", POLICY_VFORK, NEED_IN_AGENT, .watch = WATCH_ALL },
	{ .name = "exit", .policy = POLICY_EXIT },
	{ .name = "exit_group", .policy = POLICY_EXIT },
	{ "execve", POLICY_EXEC, NEED_AGENT, .watch = WATCH_EXEC },
	{ "execveat", POLICY_EXEC, NEED_AGENT, .watch = WATCH_ALL },

	/* What the process may do, and what strata may do to it. */
	{ "seccomp", POLICY_SECCOMP, NEED_ALWAYS, .watch = WATCH_ALL },
	{ "prctl", POLICY_PRCTL, NEED_ALWAYS, .watch = WATCH_ALL },
	{ "ptrace", POLICY_PTRACE, NEED_ALWAYS, .watch = WATCH_ALL },
	{ "userfaultfd", POLICY_USERFAULTS, NEED_ALWAYS, .watch = WATCH_ALL },
	{ "arch_prctl", POLICY_ARCH_PRCTL, NEED_AGENT | NEED_CODE, .watch = WATCH_SEGMENT },
	{ "chroot", POLICY_CHROOT, NEED_AGENT, .watch = WATCH_ALL },
	{ "setuid", POLICY_SET_IDS, NEED_CHANGES, .watch = WATCH_ALL },
	{ "setgid", POLICY_SET_IDS, NEED_CHANGES, .watch = WATCH_ALL },
	{ "setreuid", POLICY_SET_IDS, NEED_CHANGES, .watch = WATCH_ALL },
	{ "setregid", POLICY_SET_IDS, NEED_CHANGES, .watch = WATCH_ALL },
	{ "setresuid", POLICY_SET_IDS, NEED_CHANGES, .watch = WATCH_USER },
	{ "setresgid", POLICY_SET_IDS, NEED_CHANGES, .watch = WATCH_GROUP },
	{ "setfsuid", POLICY_SET_IDS, NEED_CHANGES, .watch = WATCH_ALL },
	{ "setfsgid", POLICY_SET_IDS, NEED_CHANGES, .watch = WATCH_ALL },
	{ "setuid32", POLICY_SET_IDS, NEED_CHANGES, .watch = WATCH_ALL },
	{ "setgid32", POLICY_SET_IDS, NEED_CHANGES, .watch = WATCH_ALL },
	{ "setreuid32", POLICY_SET_IDS, NEED_CHANGES, .watch = WATCH_ALL },
	{ "setregid32", POLICY_SET_IDS, NEED_CHANGES, .watch = WATCH_ALL },
	{ "setresuid32", POLICY_SET_IDS, NEED_CHANGES, .watch = WATCH_ALL },
	{ "setresgid32", POLICY_SET_IDS, NEED_CHANGES, .watch = WATCH_ALL },
	{ "setfsuid32", POLICY_SET_IDS, NEED_CHANGES, .watch = WATCH_ALL },
	{ "setfsgid32", POLICY_SET_IDS, NEED_CHANGES, .watch = WATCH_ALL },

	/* Memory and its limits. */
	{ "mmap", POLICY_MMAP, NEED_CODE, .watch = WATCH_MAP },
	{ "mmap2", POLICY_MMAP, NEED_CODE, .watch = WATCH_MAP },
	{ "munmap", POLICY_MUNMAP, NEED_CODE, .watch = WATCH_RANGE },
	{ "mprotect", POLICY_MPROTECT, NEED_CHANGES, .watch = WATCH_PROTECT },
	{ "pkey_mprotect", POLICY_MPROTECT, NEED_CHANGES, .watch = WATCH_PROTECT },
	{ "madvise", POLICY_MADVISE, NEED_CHANGES, .watch = WATCH_RANGE },
	{ "mseal", POLICY_MADVISE, NEED_CHANGES, .watch = WATCH_RANGE },
	{ "mremap", POLICY_MREMAP, NEED_CHANGES, .watch = WATCH_REMAP },
	{ "brk", POLICY_BRK, NEED_CHANGES, .watch = WATCH_BREAK },
	{ "shmat", POLICY_SHMAT, NEED_CHANGES, .watch = WATCH_ALL },
	{ "mlockall", POLICY_MLOCKALL, NEED_CHANGES, .watch = WATCH_ALL },
	{ "setrlimit", POLICY_SETRLIMIT, NEED_CHANGES, .watch = WATCH_ALL },
	{ "prlimit64", POLICY_PRLIMIT, NEED_CHANGES, .watch = WATCH_NOT_NULL, .argument = 2 },

	/* Signals. */
	{ "rt_sigaction", POLICY_SIGACTION, NEED_MASKS, .watch = WATCH_TRAP_SIGNAL, .argument = 0 },
	{ "sigaction", POLICY_OLD_SIGACTION, NEED_MASKS, .watch = WATCH_ALL },
	{ "signal", POLICY_OLD_SIGACTION, NEED_MASKS, .watch = WATCH_ALL },
	{ "rt_sigprocmask", POLICY_SIGMASK, NEED_MASKS, .watch = WATCH_MASK },
	{ "sigprocmask", POLICY_SIGMASK, NEED_MASKS, .watch = WATCH_ALL },
	{ "ssetmask", POLICY_SIGMASK, NEED_MASKS, .watch = WATCH_ALL },
	{ "rt_sigreturn", POLICY_SIGRETURN, NEED_MASKS, .watch = WATCH_ALL },
	{ "sigreturn", POLICY_OLD_SIGRETURN, NEED_MASKS, .watch = WATCH_ALL },
	{ "restart_syscall", POLICY_RESTART, NEED_IN_AGENT, .watch = WATCH_ALL },

	/* Calls that give a descriptor number another meaning. */
	{ "close", POLICY_CLOSE, NEED_CLASSES, .watch = WATCH_CLOSE, .argument = 0 },
	{ "dup2", POLICY_DUP, NEED_CLASSES, .watch = WATCH_REPLACE, .argument = 1 },
	{ "dup3", POLICY_DUP, NEED_CLASSES, .watch = WATCH_REPLACE, .argument = 1 },
	{ "close_range", POLICY_CLOSE_RANGE, NEED_CLASSES, .watch = WATCH_ALL },
	{ "unshare", POLICY_UNSHARE, NEED_CLASSES, .watch = WATCH_FLAG, .argument = 0,
	  .flag = CLONE_FILES },
	{ "socket", POLICY_SOCKET, NEED_PROTOCOLS | NEED_IN_AGENT, .watch = WATCH_SOCKET,
	  .argument = 0 },
	{ "socketpair", POLICY_SOCKET, NEED_IN_AGENT, .watch = WATCH_PAIR, .argument = 3 },
	{ "accept", POLICY_SOCKET, NEED_IN_AGENT, .watch = WATCH_ACCEPT,
	  .blocking = { .timeout = TIMEOUT_RECEIVE, .error = EAGAIN } },
	{ "accept4", POLICY_SOCKET, NEED_IN_AGENT, .watch = WATCH_ACCEPT,
	  .blocking = { .timeout = TIMEOUT_RECEIVE, .error = EAGAIN } },

	/* Transfers. */
	{ "write", POLICY_WRITE, NEED_ORDER, .watch = WATCH_OUTPUT, .argument = 0,
	  .blocking = WRITES(DATA_BUFFER) },
	{ "writev", POLICY_WRITE, NEED_ORDER, .watch = WATCH_OUTPUT, .argument = 0,
	  .blocking = WRITES(DATA_VECTOR) },
	{ "pwritev2", POLICY_WRITE, NEED_ORDER, .watch = WATCH_OUTPUT, .argument = 0,
	  .blocking = WRITES(DATA_VECTOR) },
	{ "sendfile", POLICY_WRITE, NEED_ORDER, .watch = WATCH_OUTPUT, .argument = 0,
	  .blocking = WRITES(DATA_FILE) },
	{ "vmsplice", POLICY_WRITE, NEED_ORDER, .watch = WATCH_OUTPUT, .argument = 0 },
	{ "splice", POLICY_SPLICE, NEED_ORDER, .watch = WATCH_OUTPUT, .argument = 2,
	  .blocking = { .timeout = TIMEOUT_SPLICE,
			.argument = 2,
			.error = EAGAIN,
			.data = DATA_PIPE,
			.is_for_any_file = true } },
	{ "copy_file_range", POLICY_SPLICE, NEED_ORDER, .watch = WATCH_OUTPUT, .argument = 2 },
	{ "sendto", POLICY_MESSAGE, NEED_IN_AGENT, .watch = WATCH_MESSAGE, .argument = 0,
	  .blocking = SENDS(DATA_BUFFER, 3) },
	{ "sendmsg", POLICY_MESSAGE, NEED_IN_AGENT, .watch = WATCH_MESSAGE, .argument = 0,
	  .blocking = SENDS(DATA_MESSAGE, 2) },
	{ "sendmmsg", POLICY_MESSAGE, NEED_IN_AGENT, .watch = WATCH_MESSAGE, .argument = 0,
	  .blocking = SENDS(DATA_MESSAGES, 3) },
	{ "recvfrom", POLICY_MESSAGE, NEED_IN_AGENT, .watch = WATCH_MESSAGE, .argument = 0,
	  .blocking = RECEIVES(DATA_BUFFER, 3) },
	{ "recvmsg", POLICY_MESSAGE, NEED_IN_AGENT, .watch = WATCH_MESSAGE, .argument = 0,
	  .blocking = RECEIVES(DATA_MESSAGE, 2) },
	{ "recvmmsg", POLICY_MESSAGE, NEED_IN_AGENT, .watch = WATCH_MESSAGE, .argument = 0,
	  .blocking = RECEIVES(DATA_MESSAGES, 3) },
	{ .name = "recvmmsg_time64", .blocking = RECEIVES(DATA_MESSAGES, 3) },
	{ .name = "read", .blocking = READS },
	{ .name = "readv", .blocking = READS },
	{ .name = "preadv2", .blocking = READS },
	{ .name = "sendfile64", .blocking = WRITES(DATA_FILE) },

	/* Other waits. */
	{ .name = "epoll_wait", .blocking = { .timeout = TIMEOUT_MS, .argument = 3 } },
	{ .name = "epoll_pwait", .blocking = { .timeout = TIMEOUT_MS, .argument = 3 } },
	{ .name = "epoll_pwait2", .blocking = { .timeout = TIMEOUT_TIMESPEC64, .argument = 3 } },
	{ .name = "rt_sigtimedwait",
	  .blocking = { .timeout = TIMEOUT_TIMESPEC, .argument = 2, .error = EAGAIN } },
	{ .name = "rt_sigtimedwait_time64",
	  .blocking = { .timeout = TIMEOUT_TIMESPEC64, .argument = 2, .error = EAGAIN } },
	{ .name = "semop", .blocking = { .timeout = TIMEOUT_NONE } },
	{ .name = "semtimedop",
	  .blocking = { .timeout = TIMEOUT_TIMESPEC, .argument = 3, .error = EAGAIN } },
	{ .name = "semtimedop_time64",
	  .blocking = { .timeout = TIMEOUT_TIMESPEC64, .argument = 3, .error = EAGAIN } },
	{ .name = "io_getevents", .blocking = { .timeout = TIMEOUT_TIMESPEC, .argument = 4 } },
	{ .name = "io_pgetevents", .blocking = { .timeout = TIMEOUT_TIMESPEC, .argument = 4 } },
	{ .name = "io_pgetevents_time64",
	  .blocking = { .timeout = TIMEOUT_TIMESPEC64, .argument = 4 } },
	{ .name = "io_uring_enter",
	  .blocking = { .timeout = TIMEOUT_URING, .argument = 4, .error = ETIME } },
	{ .name = "connect", .blocking = { .timeout = TIMEOUT_CONNECT, .error = EAGAIN } },
};

const struct policy_row *policy_row(enum abi abi, uint64_t number)
{
	static const struct policy_row unlisted, *by_number[ABI_COUNT][SYSCALL_LIMIT];
	static bool is_filled[ABI_COUNT];

	for (size_t i = 0; !is_filled[abi] && i < ARRAY_LENGTH(rows); i++) {
		int known = syscall_number(abi, rows[i].name);

		if (known >= 0)
			by_number[abi][known] = &rows[i];
	}
	is_filled[abi] = true;
	if (number >= SYSCALL_LIMIT || !by_number[abi][number])
		return &unlisted;
	return by_number[abi][number];
}

enum policy policy_of(enum abi abi, uint64_t number)
{
	return policy_row(abi, number)->policy;
}

const struct blocking *blocking_find(enum abi abi, uint64_t number)
{
	const struct blocking *blocking = &policy_row(abi, number)->blocking;

	return blocking->timeout == TIMEOUT_UNLISTED ? NULL : blocking;
}

static bool selects_any(enum watch watch)
{
	for (int number = 0; number < SYSCALL_LIMIT; number++)
		if (tracer.options->syscalls.has[ABI_NATIVE][number] &&
		    policy_row(ABI_NATIVE, number)->watch == watch)
			return true;
	return false;
}

unsigned policy_needs(enum abi abi)
{
	unsigned needs = NEED_ALWAYS | (tracer.watches_code ? NEED_CODE : 0) |
			 (tracer.watches_masks ? NEED_MASKS : 0) |
			 (tracer.alters_all ? NEED_CHANGES : 0);

	if (!tracer.has_agent)
		return needs;
	if (tracer.shares_output)
		needs |= NEED_ORDER | (selects_any(WATCH_OUTPUT) ? NEED_WRITES : 0);
	if (abi == ABI_NATIVE && selects_any(WATCH_MESSAGE))
		needs |= NEED_PROTOCOLS;
	return needs | NEED_AGENT | NEED_CHANGES;
}
