/* The system calls that the tracer must see for its own sake, whether or not they are shown. */
#ifndef STRATA_TRACE_DUTY_H
#define STRATA_TRACE_DUTY_H

#include <stdbool.h>
#include <stdint.h>

#include "abi.h"

enum duty {
	DUTY_NONE,
	DUTY_CLONE,
	DUTY_CLONE3,
	DUTY_FORK,
	DUTY_VFORK,
	DUTY_EXIT,

	/* The calls that strata may have to give way to: see trace/yield.h. */
	DUTY_EXEC,
	DUTY_SECCOMP,
	DUTY_PRCTL,
	DUTY_ARCH_PRCTL,
	DUTY_PTRACE,
	DUTY_SET_IDS,
	DUTY_MMAP,
	DUTY_MUNMAP,
	DUTY_MPROTECT,
	DUTY_MADVISE,
	DUTY_MREMAP,
	DUTY_BRK,
	DUTY_SHMAT,
	DUTY_MLOCKALL,
	DUTY_SETRLIMIT,
	DUTY_PRLIMIT,

	DUTY_SIGACTION,
	DUTY_OLD_SIGACTION,
	DUTY_SIGMASK,
	DUTY_SIGRETURN,
	DUTY_OLD_SIGRETURN,
	DUTY_RESTART,
	DUTY_CHROOT,
	DUTY_USERFAULTS,
	/* To keep the trace's lines in order with the program's, on the fast path. */
	DUTY_WRITE,
	DUTY_SPLICE, /* It writes to its third argument. */
	DUTY_DUP,    /* It may give any descriptor another meaning. */
	DUTY_CLOSE,
	/* To tell netlink's sockets from others, on the fast path. */
	DUTY_SOCKET,
	DUTY_MESSAGE,
};

enum duty duty_of(enum abi abi, uint64_t number);

static inline bool duty_gives_birth(enum duty duty)
{
	return duty >= DUTY_CLONE && duty <= DUTY_VFORK;
}

static inline bool duty_may_need_room(enum duty duty)
{
	return duty >= DUTY_EXEC && duty <= DUTY_PRLIMIT;
}

static inline bool duty_concerns_memory(enum duty duty)
{
	return duty >= DUTY_MMAP && duty <= DUTY_PRLIMIT;
}

static inline bool duty_writes(enum duty duty)
{
	return duty == DUTY_WRITE || duty == DUTY_SPLICE;
}

#endif
