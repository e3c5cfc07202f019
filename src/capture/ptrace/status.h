/* What /proc/TID/status says of a thread. */
#ifndef STRATA_PTRACE_STATUS_H
#define STRATA_PTRACE_STATUS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* What the kernel does not list is zero. */
struct status {
	bool is_zombie, is_uninterruptible, is_kernel_thread, has_shadow_stack;
	uint64_t inner_tid; /* In its own namespace. */
	uint64_t pid, parent, tracer, uid, threads;
	uint64_t pending, shared_pending, blocked, ignored, caught; /* Signal masks. */
	uint64_t seccomp_mode, seccomp_filters, no_new_privs;
};

/* False, with all zero, if the thread is gone. */
bool status_read(struct status *status, pid_t tid);

static inline uint64_t signal_bit(int signal)
{
	return UINT64_C(1) << (signal - 1);
}

#endif
