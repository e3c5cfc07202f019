/*
 * The system calls that a wake-up changes: they fail with EINTR, return a short count, or begin
 * their timeout again. This is the one list of them, and it says where each keeps its timeout and
 * its data. Nothing here changes the tracee.
 */
#ifndef STRATA_SYSCALL_BLOCKING_H
#define STRATA_SYSCALL_BLOCKING_H

#include "capture/ptrace/task.h"

struct blocking {
	const char *name;
	enum {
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
	/* How it names its data, if it waits until all has moved. */
	enum {
		DATA_NONE,
		DATA_BUFFER,
		DATA_VECTOR,
		DATA_MESSAGE,
		DATA_MESSAGES,
		DATA_FILE,
		DATA_PIPE
	} data;
	int flags_argument; /* The one that has the MSG_ flags, or 0. */
	bool is_for_any_file;
};

/* What one such call waits on. */
struct wait_state {
	enum { WAITS_ON_OTHER, WAITS_ON_PIPE, WAITS_ON_SOCKET, WAITS_ON_TERMINAL } object;
	bool is_stream, is_local; /* Of a socket. */
	bool has_reason_to_end;   /* An error, a shutdown or urgent data has come. */
	uint64_t unread;          /* The memory that a local socket's unread bytes take up. */
	uint64_t timeout_ns;      /* 0 if there is none. */
	int64_t timeout_result;
};

/* Returns NULL for a call that is not listed. */
const struct blocking *blocking_find(enum abi abi, uint64_t number);

static inline bool blocking_is_on_descriptor(const struct blocking *blocking)
{
	return blocking->timeout >= TIMEOUT_RECEIVE;
}

/* The task need not be stopped. A descriptor that does not block counts as WAITS_ON_OTHER. */
struct wait_state blocking_examine(const struct blocking *blocking, struct task *task, enum abi abi,
				   const uint64_t args[SYSCALL_ARGUMENTS]);

/* Whether the call's flags make it wait until all of its data has moved. */
bool blocking_moves_all(const struct blocking *blocking, const uint64_t args[SYSCALL_ARGUMENTS]);

#endif
