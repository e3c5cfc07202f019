/* A thread's setting of syscall user dispatch, which a tracer can change from Linux 6.4 on. */
#ifndef STRATA_PTRACE_DISPATCH_RANGE_H
#define STRATA_PTRACE_DISPATCH_RANGE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { DISPATCH_OFF, DISPATCH_OUTSIDE, DISPATCH_INSIDE };

/* Calls from outside or inside the range raise SIGSYS, unless a selector in memory says not to. */
struct dispatch_range {
	uint64_t mode, selector, start, size;
};

/* Both are for a stopped thread. Where the kernel can't tell, it is off. */
struct dispatch_range dispatch_range_fetch(pid_t tid);
bool dispatch_range_store(pid_t tid, struct dispatch_range range);

#endif
