#include "capture/ptrace/dispatch_range.h"

#include "capture/ptrace/request.h"

struct dispatch_range dispatch_range_fetch(pid_t tid)
{
	struct dispatch_range range = { 0 };

	request_try(REQUEST_GET_DISPATCH, tid, sizeof range, (uintptr_t)&range);

	uint64_t end = range.start + range.size;

	/*
	 * The kernel reports an inclusive range as the exclusive range that wraps around it, and
	 * refuses that form as input. Convert it back.
	 */
	if (range.mode == DISPATCH_OUTSIDE && range.start && end <= range.start)
		return (struct dispatch_range){ DISPATCH_INSIDE, range.selector, end, -range.size };
	return range;
}

bool dispatch_range_store(pid_t tid, struct dispatch_range range)
{
	return request_try(REQUEST_SET_DISPATCH, tid, sizeof range, (uintptr_t)&range) == 0;
}
