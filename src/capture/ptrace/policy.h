/*
 * What the tracer does about each system call for its own sake, whether or not the call is shown.
 * There is one row for each call. The seccomp filter, the agent's rules, the choice of a handler
 * and the continuation of an interrupted call all derive from it, and name no calls themselves.
 */
#ifndef STRATA_PTRACE_POLICY_H
#define STRATA_PTRACE_POLICY_H

#include <stdbool.h>
#include <stdint.h>

#include "abi.h"
#include "watch.h"

/* Which handler a call gets at a stop. */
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

	/* The calls that use or change the classes of descriptors, on the fast path. */
	POLICY_WRITE,
	POLICY_SPLICE,
	POLICY_DUP,
	POLICY_CLOSE,
	POLICY_CLOSE_RANGE,
	POLICY_UNSHARE,
	POLICY_SOCKET,
	POLICY_MESSAGE,
};

/* The reasons that a trace can have to see a call. */
enum need {
	NEED_ALWAYS = 1 << 0,
	NEED_AGENT = 1 << 1,     /* The fast path is on. */
	NEED_CODE = 1 << 2,      /* Code must be seen as it is mapped. */
	NEED_CHANGES = 1 << 3,   /* strata may change the program's code and map memory there. */
	NEED_MASKS = 1 << 4,     /* Traps may be raised, so their signals' state must be known. */
	NEED_ORDER = 1 << 5,     /* The agent's lines must keep their order with the program's. */
	NEED_WRITES = 1 << 6,    /* So must those of writes, to whichever descriptor. */
	NEED_PROTOCOLS = 1 << 7, /* The agent records messages, and must leave netlink's alone. */
	NEED_IN_AGENT = 1 << 8,  /* The call is about to be made by the agent, not in place. */
};

/* How a wake-up changes a call: it fails with EINTR, moves less, or begins its timeout again. */
struct blocking {
	enum {
		TIMEOUT_UNLISTED, /* A wake-up does not change this call. */
		TIMEOUT_NONE,
		TIMEOUT_MS,
		TIMEOUT_TIMESPEC,
		TIMEOUT_TIMESPEC64,
		TIMEOUT_URING,
		/* These belong to the descriptor. */
		TIMEOUT_RECEIVE,
		TIMEOUT_SEND,
		TIMEOUT_CONNECT,
		TIMEOUT_SPLICE,
	} timeout;
	int argument; /* The one that has the timeout or the descriptor. */
	int error;    /* What the call fails with at its timeout, or 0 if it returns 0. */
	enum transfer_data data;
	int flags_argument; /* The one that has the MSG_ flags, or 0. */
	bool is_for_any_file;
};

struct policy_row {
	const char *name;
	enum policy policy;
	unsigned needs; /* Any one of them asks for the uses that `watch` describes. */
	enum watch watch;
	unsigned argument;
	uint32_t flag;
	struct blocking blocking;
};

/* A call that is not listed has a row of zeros, which no need asks for. */
const struct policy_row *policy_row(enum abi abi, uint64_t number);
enum policy policy_of(enum abi abi, uint64_t number);

/* Returns NULL for a call that a wake-up does not change. */
const struct blocking *blocking_find(enum abi abi, uint64_t number);

/* Works out the needs of this trace, for calls of that ABI. NEED_IN_AGENT is never among them. */
unsigned policy_needs(enum abi abi);

static inline enum watch policy_watch(const struct policy_row *row, unsigned needs)
{
	return row->needs & needs ? row->watch : WATCH_NONE;
}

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
