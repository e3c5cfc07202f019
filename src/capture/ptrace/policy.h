/* The system calls that the tracer must see for its own sake, whether or not they are shown. */
#ifndef STRATA_PTRACE_POLICY_H
#define STRATA_PTRACE_POLICY_H

#include <stdbool.h>
#include <stdint.h>

#include "abi.h"

enum policy {
	POLICY_NONE,
	POLICY_CLONE,
	POLICY_CLONE3,
	POLICY_FORK,
	POLICY_VFORK,
	POLICY_EXIT,

	/* The calls that strata may have to give way to: see capture/keeper/yield.h. */
	POLICY_EXEC,
	POLICY_SECCOMP,
	POLICY_PRCTL,
	POLICY_ARCH_PRCTL,
	POLICY_PTRACE,
	POLICY_SET_IDS,
	POLICY_MMAP,
	POLICY_MUNMAP,
	POLICY_MPROTECT,
	POLICY_MADVISE,
	POLICY_MREMAP,
	POLICY_BRK,
	POLICY_SHMAT,
	POLICY_MLOCKALL,
	POLICY_SETRLIMIT,
	POLICY_PRLIMIT,

	POLICY_SIGACTION,
	POLICY_OLD_SIGACTION,
	POLICY_SIGMASK,
	POLICY_SIGRETURN,
	POLICY_OLD_SIGRETURN,
	POLICY_RESTART,
	POLICY_CHROOT,
	POLICY_USERFAULTS,
	/* To keep the trace's lines in order with the program's, on the fast path. */
	POLICY_WRITE,
	POLICY_SPLICE, /* It writes to its third argument. */
	POLICY_DUP,    /* It may give any descriptor another meaning. */
	POLICY_CLOSE,
	/* To tell netlink's sockets from others, on the fast path. */
	POLICY_SOCKET,
	POLICY_MESSAGE,
};

enum policy policy_of(enum abi abi, uint64_t number);

static inline bool policy_gives_birth(enum policy policy)
{
	return policy >= POLICY_CLONE && policy <= POLICY_VFORK;
}

static inline bool policy_may_need_room(enum policy policy)
{
	return policy >= POLICY_EXEC && policy <= POLICY_PRLIMIT;
}

static inline bool policy_concerns_memory(enum policy policy)
{
	return policy >= POLICY_MMAP && policy <= POLICY_PRLIMIT;
}

static inline bool policy_writes(enum policy policy)
{
	return policy == POLICY_WRITE || policy == POLICY_SPLICE;
}

#endif
