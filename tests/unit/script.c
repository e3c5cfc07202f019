#include "script.h"

#include <string.h>

#include "core/event/call.h"

struct script script_start(struct consumer *consumer, int threads)
{
	struct script script = { .consumer = consumer };

	script_send(&script, 0, (struct event){ EVENT_START, .start = { 0, threads > 1, 1 } });
	for (int thread = 0; thread < threads; thread++)
		script_send(&script, thread, (struct event){ .type = EVENT_ATTACH });
	return script;
}

void script_send(struct script *script, int thread, struct event event)
{
	event.pid = SCRIPT_FIRST_TID;
	event.tid = SCRIPT_FIRST_TID + thread;
	event.time_ns = script->time_ns;
	if (!event.captured)
		event.captured = &script->captured;
	script->consumer->take(script->consumer, &event);
	script->time_ns += SCRIPT_STEP_NS;
}

struct call *script_call(const struct symbol *symbol, uint64_t number)
{
	struct call *call = call_new(symbol ? symbol->layer : LAYER_SYSCALL, ABI_X86_64);

	call->symbol = symbol;
	call->number = symbol ? 0 : number;
	call->ip = 0;
	memset(call->regs, 0, sizeof call->regs);
	return call;
}

void script_open(struct script *script, int thread, enum event_type type, struct call *call)
{
	if (type == EVENT_ENTER)
		call->entry_ns = script->time_ns;
	call_nest(call, script->innermost[thread]);
	script->innermost[thread] = call;
	script_send(script, thread,
		    (struct event){ type, .captured = &call->captured, .call = call });
}

static struct call *script_close(struct script *script, int thread, enum event_type type)
{
	struct call *call = script->innermost[thread];

	script->innermost[thread] = call->parent;
	script_send(script, thread,
		    (struct event){ type, .captured = &call->captured, .call = call });
	return call;
}

void script_exit(struct script *script, int thread, enum call_end end, uint64_t result)
{
	struct call *call = script->innermost[thread];

	call->end = end;
	call->exit_ns = script->time_ns;
	call->results[RESULT_INT] = result;
	call_release(script_close(script, thread, EVENT_EXIT));
}

struct call *script_suspend(struct script *script, int thread)
{
	return script_close(script, thread, EVENT_SUSPEND);
}
