/* Fields of a performance event that text remarks on. */
#include <stdio.h>

#include "show/decode/walk.h"

/* How far a sample may be from the instruction that caused it. */
CALLBACK(perf_skid)
{
	static const char *const meanings[] = { "arbitrary skid", "constant skid",
						"requested to have 0 skid", "must have 0 skid" };

	walk_number(walk, via->type, via->number);
	emit_comment(walk, meanings[via->number & 3]);
}

/* perf_stack_limit(the reserved bytes that follow) */
CALLBACK(perf_stack_limit)
{
	char comment[32];

	walk_number(walk, via->type, via->number);
	if (!via->args[0])
		return;
	snprintf(comment, sizeof comment, "bytes 110..111: %#x", (uint16_t)via->args[0]);
	emit_comment(walk, comment);
}
