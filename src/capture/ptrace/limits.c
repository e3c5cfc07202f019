#include "capture/ptrace/limits.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "core/base/proc.h"

/* A stack that may grow further than this is taken to grow no further. */
enum { STACK_ROOM_MAX = 256 << 20 };

/* The fields of /proc/PID/statm, which count pages. */
enum { STATM_SIZE, STATM_DATA = 5, STATM_FIELDS };

static uint64_t limit_named(const char *text, const char *name)
{
	const char *line = strstr(text, name);
	char *end;

	if (!line)
		return UNLIMITED;
	line += strlen(name);

	uint64_t limit = strtoull(line, &end, 10);

	return end == line ? UNLIMITED : limit;
}

struct limits limits_read(pid_t tid)
{
	const char *text = proc_text(tid, "limits");

	return (struct limits){
		.address_space = limit_named(text, "Max address space"),
		.data = limit_named(text, "Max data size"),
		.stack = limit_named(text, "Max stack size"),
	};
}

static bool would_pass(uint64_t limit, uint64_t used, uint64_t growth)
{
	return limit != UNLIMITED && (used > limit || growth > limit - used);
}

bool limits_are_near(const struct limits *limits, pid_t tid, uint64_t growth)
{
	uint64_t bytes[STATM_FIELDS], stack_room = MIN(limits->stack, STACK_ROOM_MAX);

	if (!limits_bound_memory(limits))
		return false;

	char *text = proc_text(tid, "statm");

	for (size_t i = 0; i < STATM_FIELDS; i++)
		bytes[i] = strtoull(text, &text, 10) * getpagesize();
	return would_pass(limits->address_space, bytes[STATM_SIZE] + stack_room, growth) ||
	       would_pass(limits->data, bytes[STATM_DATA], growth);
}
