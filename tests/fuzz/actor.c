/* Nearly every number is a good address: the input repeats all over the space, between holes. */
#include "actor.h"

#include <errno.h>

#include "core/base/alloc.h"
#include "core/event/call.h"
#include "fuzz.h"

enum { TID = 100, LOWEST_ADDRESS = 256, HOLE_START = 0xf000, HOLE_PERIOD = 0x10000 };
enum { GIVEN_MAX = 32 << 10 }; /* Reaching strata's own limits would take seconds each time. */
enum { STEP_NS = 7000 };

static size_t memory_copy(struct actor *actor, uint64_t address, uint8_t *into, size_t size)
{
	size_t length = actor->memory.left, offset = address % HOLE_PERIOD;

	if (!length || address < LOWEST_ADDRESS || offset >= HOLE_START || actor->given > GIVEN_MAX)
		return 0;
	size = MIN(size, HOLE_START - offset);
	actor->given += size;
	for (size_t done = 0, piece; done < size; done += piece) {
		size_t at = (offset + actor->shift + done) % length;

		piece = MIN(size - done, length - at);
		memcpy(into + done, actor->memory.next + at, piece);
	}
	return size;
}

/* A fact is a byte for its size, and then its own. */
static size_t answer(struct live_reader *self, enum attribute attribute, uint64_t key,
		     uint8_t *into, size_t size, int *error)
{
	struct actor *actor = (struct actor *)self;

	if (attribute == ATTRIBUTE_MEMORY) {
		size_t count = memory_copy(actor, key, into, size);

		*error = count < size ? EFAULT : 0;
		return count;
	}

	uint64_t address = LOWEST_ADDRESS + 8 * attribute + key % 8;
	uint8_t length = 0;

	memory_copy(actor, address, &length, sizeof length);
	*error = length ? 0 : ENOENT;
	return memory_copy(actor, address + 1, into, MIN(size, length));
}

static void send(struct actor *actor, struct event event)
{
	event.pid = event.tid = TID;
	event.time_ns = actor->time_ns += STEP_NS;
	event.captured = event.captured ? event.captured : &actor->captured;
	event.captured->live_reader = &actor->live_reader;
	event.captured->phase = event_phase(&event);
	actor->showing.stages->take(actor->showing.stages, &event);
	event.captured->live_reader = NULL;
	captured_clear(&actor->captured);
}

void actor_start(struct actor *actor, struct cursor *input)
{
	*actor = (struct actor){ .live_reader = { answer } };
	actor->showing = showing_start(showing_view_of_calls(fuzz_take(input, 1)));
	send(actor, (struct event){ .type = EVENT_START });
	send(actor, (struct event){ .type = EVENT_ATTACH });
}

struct call *actor_make_call(struct actor *actor, struct cursor *input, enum layer layer,
			     enum abi abi)
{
	struct call *call = call_new(layer, abi);
	bool is_syscall = layer == LAYER_SYSCALL;

	memset(call->regs, 0, sizeof call->regs);
	for (int i = 0; i < (is_syscall ? SYSCALL_ARGUMENTS : CALL_REGS); i++)
		call->regs[i] = fuzz_take(input, 8);
	for (int i = 0; i < (is_syscall ? 1 : CALL_RESULTS); i++)
		call->results[i] = fuzz_take(input, 8);
	actor->memory = *input;
	return call;
}

void actor_perform(struct actor *actor, struct call *call)
{
	struct event event = { EVENT_ENTER, .abi = call->abi, .captured = &call->captured,
			       .call = call };

	call->entry_ns = actor->time_ns + STEP_NS;
	send(actor, event);
	actor->shift = actor->memory.left % 2 * 8;
	call->end = CALL_RETURNED;
	call->exit_ns = actor->time_ns + STEP_NS;
	event.type = EVENT_EXIT;
	send(actor, event);
}

void actor_take_signal(struct actor *actor, enum abi abi, int signal)
{
	send(actor, (struct event){ EVENT_SIGNAL, .abi = abi, .signal = signal });
}

void actor_finish(struct actor *actor, void (*on_key)(uint64_t hash))
{
	send(actor, (struct event){ .type = EVENT_EXITED });
	send(actor, (struct event){ .type = EVENT_END });
	showing_check(on_key);
}
