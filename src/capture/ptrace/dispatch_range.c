#include "capture/ptrace/dispatch_range.h"

#include <sys/ptrace.h>

/* Debian 12's headers lack these. */
enum { REQUEST_SET_DISPATCH = 0x4210, REQUEST_GET_DISPATCH };

struct dispatch_range dispatch_range_fetch(pid_t tid)
{
	struct dispatch_range range = { 0 };

	ptrace((int)REQUEST_GET_DISPATCH, tid, sizeof range, &range);

	uint64_t end = range.start + range.size;

	/* The kernel tells of an inside as the outside of all the rest, which it would not take. */
	if (range.mode == DISPATCH_OUTSIDE && range.start && end <= range.start)
		return (struct dispatch_range){ DISPATCH_INSIDE, range.selector, end, -range.size };
	return range;
}

bool dispatch_range_store(pid_t tid, struct dispatch_range range)
{
	return ptrace((int)REQUEST_SET_DISPATCH, tid, sizeof range, &range) == 0;
}
