/* A process's limits on memory, against which strata's mappings count as its own do. */
#ifndef STRATA_PTRACE_LIMITS_H
#define STRATA_PTRACE_LIMITS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define UNLIMITED UINT64_MAX

/* The soft values of RLIMIT_AS, RLIMIT_DATA and RLIMIT_STACK, in bytes. */
struct limits {
	uint64_t address_space, data, stack;
};

/* They come from /proc, since prlimit(2) refuses to tell of another user's process. */
struct limits limits_read(pid_t tid);

static inline bool limits_bound_memory(const struct limits *limits)
{
	return limits->address_space != UNLIMITED || limits->data != UNLIMITED;
}

/*
 * Whether the process would be near a limit if it mapped `growth` more bytes. Its stack grows
 * without a system call, so the room that the stack may take counts as used.
 */
bool limits_are_near(const struct limits *limits, pid_t tid, uint64_t growth);

#endif
