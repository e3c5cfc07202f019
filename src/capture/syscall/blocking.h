/*
 * Finds out what a blocking call waits on, and for how long. Its row in capture/ptrace/policy.c
 * says where it keeps its timeout and its data. Nothing here changes the tracee.
 */
#ifndef STRATA_SYSCALL_BLOCKING_H
#define STRATA_SYSCALL_BLOCKING_H

#include "capture/ptrace/task.h"

/* What one call waits on. */
struct wait_state {
	enum { WAITS_ON_OTHER, WAITS_ON_PIPE, WAITS_ON_SOCKET, WAITS_ON_TERMINAL } object;
	bool is_stream, is_local; /* Of a socket. */
	bool has_reason_to_end;   /* An error, a shutdown or urgent data has come. */
	uint64_t unread;          /* The memory that a local socket's unread bytes take up. */
	uint64_t timeout_ns;      /* 0 if there is none. */
	int64_t timeout_result;
};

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
