/*
 * Each event becomes one record in the present block. Nothing in a block refers to an earlier
 * block's bytes, so that it loads although others are lost. Room is made once for each record,
 * which is then written through a bare pointer.
 *
 * Numbers that seldom repeat are kept apart, in columns at the block's end. Among the records they
 * would cut each of zstd's matches short, which makes it several times slower.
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

	struct buf block, columns[COLUMN_COUNT];
	uint64_t time_ns;
	bool has_thread;
	int32_t pid, tid;
	enum abi abi;
	struct precedent precedents[PRECEDENT_COUNT];
};

/* Where the next bytes go in each part of the block. As a local variable, it stays in registers. */
struct pen {
	uint8_t *records, *changes, *overheads, *times;
	uint64_t time_ns; /* Of the last event. */
};

static inline uint8_t *put_varint(uint8_t *out, uint64_t value)
{
	for (; __builtin_expect(value >= 0x80, false); value >>= 7)
		*out++ = (uint8_t)value | 0x80;
	*out++ = (uint8_t)value;
	return out;
}

static inline uint8_t *put_signed(uint8_t *out, uint64_t value)
{
	return put_varint(out, value << 1 ^ -(value >> 63));
}

static inline uint8_t *put_change(uint8_t *out, uint64_t *previous, uint64_t value)
{
	uint64_t change = value - *previous;

	*previous = value;
	return put_signed(out, change);
}

/* Returns the field's bit of the mask if it has changed. */
static inline uint32_t put_field(struct pen *pen, struct saved_field *fields, unsigned number,
				 uint64_t value)
{
	struct saved_field *field = &fields[number];
	uint64_t change = value - field->value;

	if (__builtin_expect(!change, true))
		return 0;
	pen->changes = put_signed(pen->changes, change - field->expected);
	field_change(field, change);
	return UINT32_C(1) << number;
}

/* Few fields change, so with a constant count the unrolled loop is one branch for each. */
__attribute__((always_inline)) static inline uint32_t
put_fields(struct pen *pen, struct saved_field *fields, unsigned first, const uint64_t *values,
	   unsigned count)
{
	uint32_t mask = 0;

#pragma GCC unroll 24
	for (unsigned i = 0; i < count; i++)
		mask |= put_field(pen, fields, first + i, values[i]);
	return mask;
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

static inline uint8_t *column_room(struct save *save, enum column column, size_t size)
{
	return (uint8_t *)buf_room(&save->columns[column], size);
}

static inline void column_claim(struct save *save, enum column column, const uint8_t *end)
{
	save->columns[column].size = (const char *)end - save->columns[column].bytes;
}

/* It has room for so many events, without their chunks. */
static inline struct pen pen_take(struct save *save, size_t events)
{
	return (struct pen){
		.records = block_room(save, events * RECORD_HEAD_MAX),
		.changes = column_room(save, COLUMN_CHANGES, events * RECORD_HEAD_MAX),
		.overheads = column_room(save, COLUMN_OVERHEADS, events * VARINT_SIZE_MAX),
		.times = column_room(save, COLUMN_TIMES, events * VARINT_SIZE_MAX),
		.time_ns = save->time_ns,
	};
}

static inline void pen_return(struct save *save, const struct pen *pen)
{
	block_claim(save, pen->records);
	column_claim(save, COLUMN_CHANGES, pen->changes);
	column_claim(save, COLUMN_OVERHEADS, pen->overheads);
	column_claim(save, COLUMN_TIMES, pen->times);
	save->time_ns = pen->time_ns;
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
	add_varint(save, RUN_DETAILED | RUN_COLUMNS |
				 (save->start.start.follows ? RUN_FOLLOWS : 0) |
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
	for (enum column column = 0; column < COLUMN_COUNT; column++) {
		struct buf *bytes = &save->columns[column];

		add_varint(save, bytes->size);
		buf_add(&save->block, buf_room(bytes, 0) - bytes->size, bytes->size);
		bytes->size = 0;
	}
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

static inline bool symbol_is_defined(const struct save *save, const struct symbol *symbol)
{
	return symbol->id < save->symbol_blocks.count &&
	       save->symbol_blocks.items[symbol->id] == save->block_count;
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

static inline void put_tag(struct pen *pen, enum event_type type, bool has_chunks, uint64_t time_ns)
{
	time_ns = MAX(time_ns, pen->time_ns);
	*pen->records++ = type | (has_chunks ? TAG_CHUNKS : 0);
	pen->times = put_varint(pen->times, time_ns - pen->time_ns);
	pen->time_ns = time_ns;
}

/* It follows the tag. */
static inline void put_thread(struct save *save, struct pen *pen, int32_t pid, int32_t tid,
			      enum abi abi)
{
	if (tid == save->tid && pid == save->pid && abi == save->abi && save->has_thread)
		return;
	pen->records[-1] |= TAG_THREAD;
	pen->records = put_varint(pen->records, (uint32_t)tid);
	pen->records = put_varint(pen->records, (uint32_t)pid);
	pen->records = put_varint(pen->records, abi);
	save->tid = tid;
	save->pid = pid;
	save->abi = abi;
	save->has_thread = true;
}

/* What entries and exits have in common: a byte, a number, and the mask of the changed fields. */
static inline void put_details(struct pen *pen, uint8_t byte, uint64_t number, uint32_t mask)
{
	*pen->records++ = byte;
	pen->records = put_varint(put_varint(pen->records, number), mask);
}

static inline void put_entry(struct pen *pen, const struct call *call, struct saved_field *fields)
{
	uint64_t first[ENTRY_REGS] = { pen->time_ns - call->entry_ns, call->ip, call->resumes + 1 };
	uint32_t mask = put_fields(pen, fields, 0, first, ENTRY_REGS);

	mask |= put_fields(pen, fields, ENTRY_REGS, call->regs, SYSCALL_REGS);
	if (!call->symbol) {
		put_details(pen, CALLEE_SYSCALL + call->abi, call->number, mask);
		return;
	}
	mask |= put_fields(pen, fields, ENTRY_REGS + SYSCALL_REGS, call->regs + SYSCALL_REGS,
			   CALL_REGS - SYSCALL_REGS);
	put_details(pen, CALLEE_SYMBOL, call->symbol->id, mask);
}

/* Returns the mask. */
static inline uint32_t put_outcome(struct pen *pen, struct saved_field *fields,
				   uint64_t overhead_ns, uint64_t system_ns,
				   const uint64_t *results)
{
	uint32_t mask = put_field(pen, fields, EXIT_SYSTEM_NS, system_ns);

	pen->overheads = put_varint(pen->overheads, overhead_ns);
	return mask | put_fields(pen, fields, EXIT_RESULTS, results, CALL_RESULTS);
}

static void add_entry_or_exit(struct save *save, const struct event *event)
{
	struct call *call = event->call;
	bool is_exit = event->type == EVENT_EXIT;
	uint64_t *notes = call_notes(call, save);
	uint32_t saved = notes[NOTE_CHUNKS_SAVED];
	unsigned index =
		precedent_index(call->symbol, call->symbol ? call->symbol->id : call->number);
	struct precedent *precedent = &save->precedents[index];

	if (call->symbol && !is_exit && !symbol_is_defined(save, call->symbol))
		add_symbol(save, call->symbol);

	struct pen pen = pen_take(save, 1);

	put_tag(&pen, event->type, call->captured.count > saved, event->time_ns);
	put_thread(save, &pen, event->pid, event->tid, event->abi);
	if (is_exit)
		put_details(&pen, call->end, index,
			    put_outcome(&pen, precedent->exit, pen.time_ns - call->exit_ns,
					call->system_ns, call->results));
	else
		put_entry(&pen, call, precedent->entry);
	pen_return(save, &pen);
	if (call->captured.count > saved)
		add_chunks(save, call->captured.chunks + saved, call->captured.count - saved,
			   precedent->keys[is_exit]);
	notes[NOTE_CHUNKS_SAVED] = call->captured.count;
}

static void add_head(struct save *save, const struct event *event, bool has_chunks)
{
	struct pen pen = pen_take(save, 1);

	put_tag(&pen, event->type, has_chunks, event->time_ns);
	put_thread(save, &pen, event->pid, event->tid, event->abi);
	pen_return(save, &pen);
}

/* A suspended call is known by a ticket until it resumes. */
static void add_switch(struct save *save, const struct event *event)
{
	uint64_t *ticket = &call_notes(event->call, save)[NOTE_TICKET];

	if (event->type == EVENT_SUSPEND)
		*ticket = save->ticket_count++;

	size_t tag_at = save->block.size;

	add_head(save, event, false);
	add_varint(save, *ticket);
	if (!event->call->overhead_ns)
		return;
	((uint8_t *)save->block.bytes)[tag_at] |= TAG_OVERHEAD;
	add_varint(save, event->call->overhead_ns);
}

static void add_other(struct save *save, const struct event *event)
{
	add_head(save, event, event->captured->count);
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

/*
 * The registers that a bare entry lacks are left as they were, since nothing reads them. If it
 * `repeats` the call of the entry before it, only the others can have changed.
 */
static inline void put_bare_entry(struct pen *pen, const struct bare_event *bare,
				  struct saved_field *fields, bool repeats)
{
	const unsigned sp_slot = abi_registers(ABI_NATIVE)->sp_slot;
	const struct bare_call *call = bare->call;
	const uint64_t *next = bare->words, first[ENTRY_REGS] = { [ENTRY_IP] = call->ip };
	uint32_t mask = 0, known = call->known_regs;

	if (!repeats) {
		mask = put_fields(pen, fields, 0, first, ENTRY_REGS);
		for (; known % (1U << sp_slot); known &= known - 1)
			mask |= put_field(pen, fields, ENTRY_REGS + __builtin_ctz(known), *next++);
		if (!(known >> sp_slot & 1))
			mask |= put_field(pen, fields, ENTRY_REGS + sp_slot, call->sp);
	}
	for (; known; known &= known - 1)
		mask |= put_field(pen, fields, ENTRY_REGS + __builtin_ctz(known), *next++);
	put_details(pen, CALLEE_SYMBOL, call->symbol->id, mask);
}

/* These two make room again for the `left` events that the pen is still to write. */
static inline void put_symbol(struct save *save, struct pen *pen, const struct symbol *symbol,
			      size_t left)
{
	block_claim(save, pen->records);
	add_symbol(save, symbol);
	pen->records = block_room(save, left * RECORD_HEAD_MAX);
}

static inline void put_chunks(struct save *save, struct pen *pen, const struct bare_event *bare,
			      uint64_t *keys, size_t left)
{
	block_claim(save, pen->records);
	add_chunks(save, bare->chunks, bare->chunk_count, keys);
	pen->records = block_room(save, left * RECORD_HEAD_MAX);
}

void save_bare(struct consumer *self, const struct bare_run *run)
{
	struct save *save = (struct save *)self;
	const struct bare_event *first = run->events, *end = first + run->count;
	const struct bare_call *last_call = NULL;

	if (!save->block.size)
		block_begin(save);

	struct pen pen = pen_take(save, run->count);

	for (const struct bare_event *bare = first; bare < end; bare++) {
		const struct symbol *symbol = bare->call->symbol;
		unsigned index = precedent_index(true, symbol->id);
		struct precedent *precedent = &save->precedents[index];

		if (bare->entry) {
			put_tag(&pen, EVENT_EXIT, bare->chunk_count, bare->time_ns);
			put_details(&pen, CALL_RETURNED, index,
				    put_outcome(&pen, precedent->exit, bare->overhead_ns, 0,
						bare->words));
		} else if (bare->call == last_call) {
			put_tag(&pen, EVENT_ENTER, bare->chunk_count, bare->time_ns);
			put_bare_entry(&pen, bare, precedent->entry, true);
		} else {
			if (!symbol_is_defined(save, symbol))
				put_symbol(save, &pen, symbol, end - bare);
			put_tag(&pen, EVENT_ENTER, bare->chunk_count, bare->time_ns);
			put_thread(save, &pen, run->pid, run->tid, symbol->abi);
			put_bare_entry(&pen, bare, precedent->entry, false);
			last_call = bare->call;
		}
		if (bare->chunk_count)
			put_chunks(save, &pen, bare, precedent->keys[bare->entry != NULL],
				   end - bare);
	}
	pen_return(save, &pen);
	save->event_count += run->count;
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
