/*
 * A number is packed as its length and then its low bytes, which takes no branch. These bytes never
 * leave the process, so they may hold pointers and are read without checks.
 */
#include "show/filter/flight/moment.h"

#include "core/base/alloc.h"
#include "core/base/buf.h"
#include "core/event/call.h"
#include "core/file/format.h"

enum { NUMBER_SIZE_MAX = 1 + sizeof(uint64_t) };

static struct buf packing;

static inline void put_numbers(const uint64_t *numbers, size_t count)
{
	char *out = buf_room(&packing, count * NUMBER_SIZE_MAX);

	for (size_t i = 0; i < count; i++) {
		int length = (71 - __builtin_clzll(numbers[i] | 1)) / 8 - !numbers[i];

		*out++ = (char)length;
		memcpy(out, &numbers[i], sizeof *numbers);
		out += length;
	}
	packing.size = out - packing.bytes;
}

#define PUT(...)                                                                                   \
	put_numbers((const uint64_t[]){ __VA_ARGS__ },                                             \
		    sizeof((uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))

static void take_bytes(const uint8_t **in, void *into, size_t size)
{
	memcpy(into, *in, size);
	*in += size;
}

static uint64_t take_number(const uint8_t **in)
{
	uint64_t number = 0;
	size_t length = *(*in)++;

	take_bytes(in, &number, length);
	return number;
}

static void put_chunks(const struct captured *captured, uint32_t first)
{
	for (uint32_t i = first; i < captured->count; i++) {
		const struct chunk *chunk = &captured->chunks[i];

		/* A moment's size has 32 bits. What is left out shows as not captured. */
		if (packing.size + chunk->size > INT32_MAX)
			continue;
		PUT(chunk->key, chunk->size, chunk->error, chunk->attribute, chunk->phase);
		buf_add(&packing, chunk->bytes, chunk->size);
	}
}

static void take_chunks(const uint8_t *in, const struct moment *moment, struct captured *captured)
{
	while (in < moment->packed + moment->size) {
		struct chunk chunk = { .key = take_number(&in) };

		chunk.size = take_number(&in);
		chunk.error = take_number(&in);
		chunk.attribute = take_number(&in);
		chunk.phase = take_number(&in);
		chunk.bytes = in;
		captured_add(captured, &chunk);
		in += chunk.size;
	}
}

static size_t register_count(const struct call *call)
{
	return call->layer == LAYER_SYSCALL ? SYSCALL_REGS : CALL_REGS;
}

static void put_entry(const struct call *call, uint64_t time_ns)
{
	PUT(call->layer, call->abi, time_ns - call->entry_ns, call->ip, call->number,
	    call->resumes + 1);
	put_numbers(call->regs, register_count(call));
	if (call->layer != LAYER_SYSCALL)
		buf_add(&packing, &call->symbol, sizeof(const struct symbol *));
}

struct call *moment_unpack_entry(const struct moment *moment)
{
	const uint8_t *in = moment->packed;
	enum layer layer = take_number(&in);
	struct call *call = call_new(layer, take_number(&in));

	call->entry_ns = moment->time_ns - take_number(&in);
	call->ip = take_number(&in);
	call->number = take_number(&in);
	call->resumes = take_number(&in) - 1;
	for (size_t i = 0; i < register_count(call); i++)
		call->regs[i] = take_number(&in);
	if (layer != LAYER_SYSCALL)
		take_bytes(&in, &call->symbol, sizeof(const struct symbol *));
	take_chunks(in, moment, &call->captured);
	return call;
}

static void put_exit(const struct call *call, uint64_t time_ns)
{
	PUT(call->end, time_ns - call->exit_ns, call->system_ns);
	put_numbers(call->results, CALL_RESULTS);
}

void moment_unpack_exit(const struct moment *moment, struct call *call)
{
	const uint8_t *in = moment->packed;

	call->end = take_number(&in);
	call->exit_ns = moment->time_ns - take_number(&in);
	call->system_ns = take_number(&in);
	for (size_t i = 0; i < CALL_RESULTS; i++)
		call->results[i] = take_number(&in);
	take_chunks(in, moment, &call->captured);
}

uint64_t moment_unpack_ticket(const struct moment *moment)
{
	return take_number(&(const uint8_t *){ moment->packed });
}

uint64_t moment_unpack_overhead_ns(const struct moment *moment)
{
	const uint8_t *in = moment->packed;

	take_number(&in);
	return take_number(&in);
}

static void put_other(const struct event *event)
{
	buf_add(&packing, event, sizeof *event);
	if (event->type == EVENT_LOST)
		buf_add(&packing, event->lost.reason, strlen(event->lost.reason) + 1);
}

struct event moment_unpack_other(const struct moment *moment, struct captured *captured)
{
	const uint8_t *in = moment->packed;
	struct event event;

	take_bytes(&in, &event, sizeof event);
	if (event.type == EVENT_LOST) {
		event.lost.reason = (const char *)in;
		in += strlen(event.lost.reason) + 1;
	}
	event.captured = captured;
	take_chunks(in, moment, captured);
	return event;
}

struct moment *moment_pack(const struct event *event, uint32_t first_chunk, uint64_t ticket)
{
	packing.size = 0;
	if (event->type == EVENT_ENTER)
		put_entry(event->call, event->time_ns);
	else if (event->type == EVENT_EXIT)
		put_exit(event->call, event->time_ns);
	else if (event->type == EVENT_SUSPEND || event->type == EVENT_RESUME)
		PUT(ticket, event->call->overhead_ns);
	else
		put_other(event);
	put_chunks(event->captured, first_chunk);

	struct moment *moment = xmalloc(sizeof *moment + packing.size);

	*moment = (struct moment){ .time_ns = event->time_ns,
				   .pid = event->pid,
				   .tid = event->tid,
				   .size = packing.size,
				   .type = event->type,
				   .abi = event->abi };
	memcpy(moment->packed, packing.bytes, packing.size);
	return moment;
}

struct event moment_head(const struct moment *moment)
{
	return (struct event){ moment->type, moment->pid, moment->tid, moment->abi,
			       .time_ns = moment->time_ns };
}
