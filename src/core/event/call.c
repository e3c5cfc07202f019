#include "core/event/call.h"

#include <string.h>

#include "core/base/alloc.h"
#include "core/event/notes.h"

/* Released calls, linked through `parent`. */
static struct call *spares;

struct call *call_new(enum layer layer, enum abi abi)
{
	struct call *call = spares;

	if (call)
		spares = call->parent;
	else
		call = xcalloc(1, sizeof *call);
	call->layer = layer;
	call->abi = abi;
	call->end = CALL_OPEN;
	call->depth = 0;
	call->parent = NULL;
	call->symbol = NULL;
	call->number = 0;
	call->resumes = UINT64_MAX;
	call->overhead_ns = 0;
	call->system_ns = 0;
	memset(call->results, 0, sizeof call->results);
	call_notes_clear(call);
	return call;
}

void call_release(struct call *call)
{
	captured_clear(&call->captured);
	call->parent = spares;
	spares = call;
}

uint32_t symbol_next_id(void)
{
	static uint32_t count;

	return count++;
}
