/*
 * Each event becomes one record in the present block. Nothing in a block refers to an earlier
 * block's bytes, so that it loads although others are lost. Room is made once for each record,
 * which is then written through a bare pointer.
 *
 * Times are kept apart, at the block's end. They never repeat, and among the records they would cut
 * each of zstd's matches short, which makes it several times slower.
 */
#include "core/file/save.h"

#include <limits.h>
#include <time.h>

#include "core/base/alloc.h"
#include "core/desc/signature.h"
#include "core/event/notes.h"
#include "core/file/blocks.h"
#include "registers.h"

enum {
	RECORD_HEAD_MAX = (ENTRY_FIELDS + 16) * VARINT_SIZE_MAX,
	CHUNK_HEAD_MAX = 1 + 3 * VARINT_SIZE_MAX,
	/* A flush comes at every stop, and blocks that small would not compress. */
	FLUSH_INTERVAL_MS = 100,
	FLUSHES_IN_A_BURST = 16,
	/* Of the user's prototypes: what is worth repeating in each block, and what fits in one. */
	PROTOTYPES_REPEATED_MAX = 4 << 10,
	PROTOTYPES_SIZE_MAX = 16 << 20,
};

/* What a call's notes hold. */
enum { NOTE_CHUNKS_SAVED, NOTE_TICKET };

struct save {
	struct consumer consumer;
	struct run_info run_info;
	struct block_writer writer;
	struct event start;
	uint64_t event_count, block_count, ticket_count;
	uint64_t flush_clock_ms; /* Runs ahead of the real clock by the flushes that were spent. */
	VEC(uint64_t) symbol_blocks; /* By id: the last block that defined it, counting from 1. */

	struct buf block, times;
	uint64_t time_ns;
	bool has_thread;
	int32_t pid, tid;
	enum abi abi;
	struct precedent precedents[PRECEDENT_COUNT];
};

static inline uint8_t *put_varint(uint8_t *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*out++ = (uint8_t)value | 0x80;
	*out++ = (uint8_t)value;
	return out;
}

static inline uint8_t *put_change(uint8_t *out, uint64_t *previous, uint64_t value)
{
	uint64_t change = value - *previous;

	*previous = value;
	return put_varint(out, change << 1 ^ -(change >> 63));
}

/* Few fields change, so with a constant count the unrolled loop is one taken branch for each. */
static inline uint32_t changed_fields(const uint64_t *previous, const uint64_t *values,
				      unsigned count)
{
	uint32_t mask = 0;

#pragma GCC unroll 24
	for (unsigned i = 0; i < count; i++)
		if (__builtin_expect_with_probability(previous[i] != values[i], 0, 0.99))
			mask |= UINT32_C(1) << i;
	return mask;
}

/* Some fields of a call, then its registers or results, each only if it has changed. */
__attribute__((always_inline)) static inline uint8_t *
put_fields(uint8_t *out, uint64_t *previous, const uint64_t *first, unsigned first_count,
	   const uint64_t *rest, unsigned rest_count)
{
	uint32_t mask = changed_fields(previous, first, first_count) |
			changed_fields(previous + first_count, rest, rest_count) << first_count;

	out = put_varint(out, mask);
	for (; mask; mask &= mask - 1) {
		unsigned i = __builtin_ctz(mask);

		out = put_change(out, &previous[i],
				 i < first_count ? first[i] : rest[i - first_count]);
	}
	return out;
}

static uint8_t *block_room(struct save *save, size_t size)
{
	return (uint8_t *)buf_room(&save->block, size);
}

static void block_claim(struct save *save, const uint8_t *end)
{
	save->block.size = (const char *)end - save->block.bytes;
}

static inline void add_varint(struct save *save, uint64_t value)
{
	block_claim(save, put_varint(block_room(save, VARINT_SIZE_MAX), value));
}

static inline void add_time(struct save *save, uint64_t time_ns)
{
	uint8_t *out = (uint8_t *)buf_room(&save->times, VARINT_SIZE_MAX);

	save->times.size += put_varint(out, time_ns - MIN(time_ns, save->time_ns)) - out;
	save->time_ns = MAX(time_ns, save->time_ns);
}

static void add_string(struct save *save, const char *text)
{
	buf_add(&save->block, text, strlen(text) + 1);
}

static bool block_has_prototypes(const struct save *save)
{
	size_t size = 0;

	VEC_FOR_EACH (text, &save->run_info.prototypes)
		size += text->size;
	return !save->run_info.lacks_prototypes &&
	       size <= (save->event_count ? PROTOTYPES_REPEATED_MAX : PROTOTYPES_SIZE_MAX);
}

static void add_syscall_set(struct save *save, const struct syscall_set *set)
{
	ABI_FOR_EACH_OF (abi, save->run_info.machine)
		for (int first = 0; first < SYSCALL_LIMIT; first += CHAR_BIT) {
			unsigned bits = 0;

			for (int bit = 0; bit < CHAR_BIT; bit++)
				bits |= (unsigned)set->has[abi][first + bit] << bit;
			buf_char(&save->block, (char)bits);
		}
}

static void add_run_details(struct save *save, bool has_prototypes)
{
	const struct run_info *run_info = &save->run_info;

	add_varint(save, run_info->extras);
	add_varint(save, (uint32_t)run_info->utc_offset);
	if (run_info->syscalls)
		add_syscall_set(save, run_info->syscalls);
	if (!has_prototypes)
		return;
	add_varint(save, run_info->prototypes.count);
	VEC_FOR_EACH (text, &run_info->prototypes) {
		add_varint(save, text->size);
		buf_add(&save->block, text->bytes, text->size);
	}
}

static void block_begin(struct save *save)
{
	const struct run_info *run_info = &save->run_info;
	bool has_prototypes = block_has_prototypes(save);

	save->block_count++;
	save->time_ns = 0;
	save->has_thread = false;
	memset(save->precedents, 0, sizeof save->precedents);
	buf_add(&save->block, &(uint32_t){ 0 }, BLOCK_LENGTH_SIZE);
	add_varint(save, save->event_count);
	add_varint(save, save->start.start.wall_ns);
	add_varint(save, save->start.start.roots);
	add_varint(save, RUN_DETAILED | (save->start.start.follows ? RUN_FOLLOWS : 0) |
				 (run_info->system_times ? RUN_SYSTEM_TIMES : 0) |
				 (run_info->stacks ? RUN_STACKS : 0) |
				 (run_info->is_narrowed ? RUN_NARROWED : 0) |
				 (run_info->syscalls ? RUN_SYSCALL_SET : 0) |
				 (run_info->machine != ABI_X86_64 ? RUN_MACHINE : 0) |
				 (has_prototypes ? 0 : RUN_PROTOTYPES_ELSEWHERE));
	add_varint(save, run_info->layers);
	add_varint(save, run_info->string_limit);
	add_string(save, run_info->lib_from);
	if (run_info->machine != ABI_X86_64)
		add_varint(save, run_info->machine);
	add_run_details(save, has_prototypes);
}

static void block_end(struct save *save)
{
	uint32_t length = save->block.size - BLOCK_LENGTH_SIZE;

	memcpy(save->block.bytes, &length, BLOCK_LENGTH_SIZE);
	buf_add(&save->block, save->times.bytes, save->times.size);
	save->times.size = 0;
	block_write(&save->writer, &save->block);
}

static void add_symbol(struct save *save, const struct symbol *symbol)
{
	VEC_REACH(&save->symbol_blocks, symbol->id);
	save->symbol_blocks.items[symbol->id] = save->block_count;
	buf_char(&save->block, RECORD_SYMBOL);
	add_varint(save, symbol->id);
	add_varint(save, symbol->layer);
	add_varint(save, symbol->abi);
	add_varint(save, (symbol->is_point ? SYMBOL_IS_POINT : 0) |
				 (signature_of_symbol(symbol).type ? 0 : SYMBOL_IS_OPAQUE));
	add_string(save, symbol->name);
	add_string(save, symbol->module);
	add_string(save, symbol->description ? symbol->description : "");
}

static inline void symbol_define(struct save *save, const struct symbol *symbol)
{
	if (symbol->id >= save->symbol_blocks.count ||
	    save->symbol_blocks.items[symbol->id] != save->block_count)
		add_symbol(save, symbol);
}

/* `keys` are those of the same record's precedent. */
static void add_chunks(struct save *save, const struct chunk *chunks, uint32_t offered,
		       uint64_t *keys)
{
	uint32_t count = MIN(offered, CHUNKS_MAX), allowance = EVENT_BYTES_MAX;

	add_varint(save, count);
	for (uint32_t i = 0; i < count; i++) {
		const struct chunk *chunk = &chunks[i];
		uint32_t size = MIN(chunk->size, allowance);
		uint16_t error = size < chunk->size ? NOT_CAPTURED : chunk->error;
		uint8_t *out = block_room(save, CHUNK_HEAD_MAX + size);

		*out++ = chunk->attribute | (error ? CHUNK_HAS_ERROR : 0) |
			 (chunk->phase == AT_EXIT ? CHUNK_AT_EXIT : 0);
		out = put_change(out, &keys[MIN(i, KEYS_REMEMBERED - 1)], chunk->key);
		if (error)
			out = put_varint(out, error);
		out = put_varint(out, size);
		block_claim(save, mempcpy(out, chunk->bytes, size));
		allowance -= size;
	}
}

__attribute__((always_inline)) static inline uint8_t *
put_head(struct save *save, const struct event *event, bool has_chunks)
{
	uint8_t *tag = block_room(save, RECORD_HEAD_MAX), *out = tag + 1;

	*tag = event->type | (has_chunks ? TAG_CHUNKS : 0);
	if (event->tid != save->tid || event->pid != save->pid || event->abi != save->abi ||
	    !save->has_thread) {
		*tag |= TAG_THREAD;
		out = put_varint(out, (uint32_t)event->tid);
		out = put_varint(out, (uint32_t)event->pid);
		out = put_varint(out, event->abi);
		save->tid = event->tid;
		save->pid = event->pid;
		save->abi = event->abi;
		save->has_thread = true;
	}
	add_time(save, event->time_ns);
	return out;
}

static inline uint8_t *put_entry(uint8_t *out, const struct call *call, uint64_t time_ns,
				 struct precedent *precedent)
{
	uint64_t first[ENTRY_REGS] = { time_ns - call->entry_ns, call->ip, call->resumes + 1 };

	if (call->symbol) {
		*out++ = CALLEE_SYMBOL;
		out = put_varint(out, call->symbol->id);
		return put_fields(out, precedent->entry, first, ENTRY_REGS, call->regs, CALL_REGS);
	}
	*out++ = CALLEE_SYSCALL + call->abi;
	out = put_varint(out, call->number);
	return put_fields(out, precedent->entry, first, ENTRY_REGS, call->regs, SYSCALL_REGS);
}

static inline uint8_t *put_exit(uint8_t *out, const struct call *call, uint64_t time_ns,
				struct precedent *precedent)
{
	uint64_t first[EXIT_RESULTS] = { time_ns - call->exit_ns, call->system_ns };

	*out++ = call->end;
	out = put_varint(
		out, precedent_index(call->symbol, call->symbol ? call->symbol->id : call->number));
	return put_fields(out, precedent->exit, first, EXIT_RESULTS, call->results, CALL_RESULTS);
}

static void add_entry_or_exit(struct save *save, const struct event *event)
{
	struct call *call = event->call;
	bool is_exit = event->type == EVENT_EXIT;
	uint64_t *notes = call_notes(call, save);
	uint32_t saved = notes[NOTE_CHUNKS_SAVED];
	struct precedent *precedent = &save->precedents[precedent_index(
		call->symbol, call->symbol ? call->symbol->id : call->number)];

	if (call->symbol && !is_exit)
		symbol_define(save, call->symbol);

	uint8_t *out = put_head(save, event, call->captured.count > saved);

	block_claim(save, is_exit ? put_exit(out, call, save->time_ns, precedent)
				  : put_entry(out, call, save->time_ns, precedent));
	if (call->captured.count > saved)
		add_chunks(save, call->captured.chunks + saved, call->captured.count - saved,
			   precedent->keys[is_exit]);
	notes[NOTE_CHUNKS_SAVED] = call->captured.count;
}

/* A suspended call is known by a ticket until it resumes. */
static void add_switch(struct save *save, const struct event *event)
{
	uint64_t *ticket = &call_notes(event->call, save)[NOTE_TICKET];

	if (event->type == EVENT_SUSPEND)
		*ticket = save->ticket_count++;

	size_t tag_at = save->block.size;

	block_claim(save, put_varint(put_head(save, event, false), *ticket));
	if (!event->call->overhead_ns)
		return;
	((uint8_t *)save->block.bytes)[tag_at] |= TAG_OVERHEAD;
	add_varint(save, event->call->overhead_ns);
}

static void add_other(struct save *save, const struct event *event)
{
	block_claim(save, put_head(save, event, event->captured->count));
	switch (event->type) {
	case EVENT_ATTACH:
		add_varint(save, event->attach.cause);
		add_varint(save, (uint32_t)event->attach.parent_tid);
		add_varint(save, event->attach.threads);
		break;
	case EVENT_EXITED:
		add_varint(save, (uint32_t)event->wait_status);
		break;
	case EVENT_SUPERSEDED:
		add_varint(save, (uint32_t)event->former_tid);
		break;
	case EVENT_SIGNAL:
	case EVENT_STOPPED:
		add_varint(save, (uint32_t)event->signal);
		break;
	case EVENT_LOST:
		add_varint(save, event->lost.count);
		add_string(save, event->lost.reason);
		break;
	default:
		break;
	}
	if (event->captured->count)
		add_chunks(save, event->captured->chunks, event->captured->count,
			   (uint64_t[KEYS_REMEMBERED]){ 0 });
}

static void save_take(struct consumer *self, const struct event *event)
{
	struct save *save = (struct save *)self;

	if (event->type == EVENT_START) {
		save->start = *event;
		block_writer_start(&save->writer);
	}
	if (!save->block.size)
		block_begin(save);
	if (event->type == EVENT_ENTER || event->type == EVENT_EXIT)
		add_entry_or_exit(save, event);
	else if (event->type == EVENT_SUSPEND || event->type == EVENT_RESUME)
		add_switch(save, event);
	else
		add_other(save, event);
	save->event_count++;
	if (save->block.size >= BLOCK_SIZE_USUAL || event->type == EVENT_END)
		block_end(save);
	if (event->type == EVENT_END)
		block_writer_close(&save->writer);
}

/* The registers that a bare entry lacks are left as they were, since nothing reads them. */
static inline uint8_t *put_bare_entry(uint8_t *out, const struct bare_event *bare,
				      uint64_t *previous)
{
	const unsigned sp = abi_registers(ABI_NATIVE)->sp_slot;
	uint32_t known = 1U << ENTRY_LAG | 1U << ENTRY_IP | 1U << ENTRY_RESUMES |
			 1U << (ENTRY_REGS + sp) | bare->known_regs << ENTRY_REGS;
	uint64_t values[ENTRY_FIELDS];
	const uint64_t *next = bare->regs;
	uint32_t mask = 0;

	values[ENTRY_LAG] = values[ENTRY_RESUMES] = 0;
	values[ENTRY_IP] = bare->ip;
	values[ENTRY_REGS + sp] = bare->sp;
	for (uint32_t regs = bare->known_regs; regs; regs &= regs - 1)
		values[ENTRY_REGS + __builtin_ctz(regs)] = *next++;
	for (; known; known &= known - 1)
		if (values[__builtin_ctz(known)] != previous[__builtin_ctz(known)])
			mask |= known & -known;
	*out++ = CALLEE_SYMBOL;
	out = put_varint(put_varint(out, bare->symbol->id), mask);
	for (; mask; mask &= mask - 1)
		out = put_change(out, &previous[__builtin_ctz(mask)], values[__builtin_ctz(mask)]);
	return out;
}

static inline uint8_t *put_bare_exit(uint8_t *out, const struct bare_event *bare, unsigned index,
				     uint64_t *previous)
{
	*out++ = CALL_RETURNED;
	return put_fields(put_varint(out, index), previous,
			  (const uint64_t[EXIT_RESULTS]){ [EXIT_LAG] = bare->overhead_ns },
			  EXIT_RESULTS, bare->results, CALL_RESULTS);
}

void save_bare(struct consumer *self, const struct bare_event *bare)
{
	struct save *save = (struct save *)self;
	unsigned index = precedent_index(true, bare->symbol->id);
	struct precedent *precedent = &save->precedents[index];
	struct event event = { bare->type,    bare->pid, bare->tid, bare->symbol->abi,
			       bare->time_ns, NULL,      { NULL } };
	bool is_exit = bare->type == EVENT_EXIT;

	if (!save->block.size)
		block_begin(save);
	if (!is_exit)
		symbol_define(save, bare->symbol);

	uint8_t *out = put_head(save, &event, bare->chunk_count);

	block_claim(save, is_exit ? put_bare_exit(out, bare, index, precedent->exit)
				  : put_bare_entry(out, bare, precedent->entry));
	if (bare->chunk_count)
		add_chunks(save, bare->chunks, bare->chunk_count, precedent->keys[is_exit]);
	save->event_count++;
	if (save->block.size >= BLOCK_SIZE_USUAL)
		block_end(save);
}

/* A quiet program's events are written at once, and a busy one's ten times a second. */
static void save_flush(struct consumer *self)
{
	struct save *save = (struct save *)self;
	struct timespec now;

	if (!save->block.size)
		return;
	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);

	uint64_t now_ms = now.tv_sec * 1000 + now.tv_nsec / 1000000;

	if (save->flush_clock_ms >= now_ms + FLUSHES_IN_A_BURST * FLUSH_INTERVAL_MS)
		return;
	save->flush_clock_ms = MAX(save->flush_clock_ms, now_ms) + FLUSH_INTERVAL_MS;
	block_end(save);
}

struct consumer *save_new(struct run_info run_info, struct writer writer)
{
	struct save *save = xcalloc(1, sizeof *save);

	save->consumer = (struct consumer){ save_take, save_flush };
	save->run_info = run_info;
	save->writer.writer = writer;
	return &save->consumer;
}
