/*
 * Parses records and hands them to the run reader. A record that makes no sense ends its block.
 * Each block says how many events came before it, which is how a gap is found and measured.
 */
#include "core/file/load.h"

#include <limits.h>
#include <stdlib.h>

#include "core/base/alloc.h"
#include "core/base/diag.h"
#include "core/event/call.h"
#include "core/file/blocks.h"
#include "core/file/read.h"

enum { PROTOTYPE_FILES_LIMIT = 1 << 16, SYMBOLS_SIZE_MAX = 512 << 20, SYMBOL_OVERHEAD = 256 };

struct load {
	struct block_reader reader;
	struct run_reader run_reader;
	struct run_info run_info;
	void (*watch)(const struct load_progress *done);
	struct event start;
	struct map symbols; /* By the file's ids, which can't be trusted to be small. */
	size_t symbols_size;
	uint64_t event_count, missing_count;
	uint64_t latest_ns;
	bool started, ended, end_requested, hides_arguments;
	bool is_over, has_other_run;
	uint64_t gap_size; /* How many events are missing before the next. */

	struct cursor records, columns[COLUMN_COUNT]; /* What is left of the present block's. */
	bool has_columns;
	uint64_t block_first; /* The number of its first event. */
	struct event head;    /* The thread and time of its last record. */
	struct captured captured;
	struct precedent precedents[PRECEDENT_COUNT];
};

static inline bool take_below(struct cursor *in, uint64_t limit, uint64_t *value)
{
	return cursor_varint(in, value) && *value < limit;
}

static bool take_int(struct cursor *in, int32_t *number)
{
	uint64_t value;

	if (!take_below(in, UINT64_C(1) << 32, &value))
		return false;
	*number = (int32_t)value;
	return true;
}

static inline bool take_change(struct cursor *in, uint64_t *value)
{
	uint64_t change;

	if (!cursor_varint(in, &change))
		return false;
	*value += change >> 1 ^ -(change & 1);
	return true;
}

static inline bool take_fields(struct load *load, struct cursor *in, struct saved_field *fields,
			       unsigned count)
{
	struct cursor *changes = load->has_columns ? &load->columns[COLUMN_CHANGES] : in;
	uint64_t mask;

	if (!take_below(in, UINT64_C(1) << count, &mask))
		return false;
	for (; mask; mask &= mask - 1) {
		struct saved_field *field = &fields[__builtin_ctzll(mask)];
		uint64_t change = load->has_columns ? field->expected : 0;

		if (!take_change(changes, &change))
			return false;
		field_change(field, change);
	}
	return true;
}

static inline void fields_copy(uint64_t *values, const struct saved_field *fields, unsigned count)
{
#pragma GCC unroll 24
	for (unsigned i = 0; i < count; i++)
		values[i] = fields[i].value;
}

static bool take_chunks(struct cursor *in, struct captured *captured, uint64_t *keys)
{
	uint64_t count;

	if (!take_below(in, CHUNKS_MAX + 1, &count))
		return false;
	for (uint64_t i = 0; i < count; i++) {
		uint64_t head, error = 0, size, *key = &keys[MIN(i, KEYS_REMEMBERED - 1)];
		const uint8_t *bytes;

		if (!cursor_uint(in, 1, &head) || !take_change(in, key) ||
		    ((head & CHUNK_HAS_ERROR) && !take_below(in, NOT_CAPTURED + 1, &error)) ||
		    !cursor_varint(in, &size) || !cursor_take(in, size, &bytes))
			return false;
		captured_add(captured,
			     &(struct chunk){ *key, bytes, size, error, head & CHUNK_ATTRIBUTE,
					      head & CHUNK_AT_EXIT ? AT_EXIT : AT_ENTRY });
	}
	return true;
}

static bool take_symbol(struct load *load, struct cursor *in)
{
	uint64_t id, layer, abi, flags;
	const char *name, *module, *description;

	if (!cursor_varint(in, &id) || !take_below(in, LAYER_COUNT, &layer) ||
	    layer == LAYER_SYSCALL || !take_below(in, ABI_COUNT, &abi) ||
	    !take_below(in, SYMBOL_FLAGS_LIMIT, &flags) || !cursor_string(in, &name) ||
	    !cursor_string(in, &module) || !cursor_string(in, &description))
		return false;
	if (map_get(&load->symbols, id))
		return true;

	bool is_opaque = (flags & SYMBOL_IS_OPAQUE) || load->hides_arguments;
	struct symbol symbol = {
		.id = load->symbols.count,
		.layer = layer,
		.abi = abi,
		.name = xstrdup(name),
		.module = xstrdup(module),
		.description = is_opaque      ? xstrdup("")
			       : *description ? xstrdup(description)
					      : NULL,
		.is_point = flags & SYMBOL_IS_POINT,
	};

	map_put(&load->symbols, id, xmemdup(&symbol, sizeof symbol));
	load->symbols_size += SYMBOL_OVERHEAD + (in->next - (const uint8_t *)name);
	if (load->symbols_size > SYMBOLS_SIZE_MAX)
		load->run_reader.excess = "512 MiB of symbols";
	return true;
}

static bool take_entry(struct load *load, struct cursor *in, struct event *event, bool has_chunks)
{
	uint64_t callee, number;

	if (!take_below(in, CALLEE_SYSCALL + ABI_COUNT, &callee) || !cursor_varint(in, &number))
		return false;

	const struct symbol *symbol =
		callee == CALLEE_SYMBOL ? map_get(&load->symbols, number) : NULL;
	struct precedent *precedent = &load->precedents[precedent_index(symbol, number)];
	const struct saved_field *fields = precedent->entry;

	if ((callee == CALLEE_SYMBOL && !symbol) ||
	    !take_fields(load, in, precedent->entry, ENTRY_FIELDS))
		return false;

	struct call *call = symbol ? call_new(symbol->layer, symbol->abi)
				   : call_new(LAYER_SYSCALL, callee - CALLEE_SYSCALL);

	call->symbol = symbol;
	call->number = symbol ? 0 : number;
	call->entry_ns = event->time_ns - MIN(event->time_ns, fields[ENTRY_LAG].value);
	call->ip = fields[ENTRY_IP].value;
	call->resumes = fields[ENTRY_RESUMES].value - 1;
	fields_copy(call->regs, &fields[ENTRY_REGS], CALL_REGS);
	if (has_chunks && !take_chunks(in, &call->captured, precedent->keys[0])) {
		call_release(call);
		return false;
	}
	event->call = call;
	run_reader_enter(&load->run_reader, event);
	return true;
}

/* `call` is NULL if its entry was lost. */
static bool take_exit_chunks(struct load *load, struct cursor *in, struct call *call,
			     uint64_t *keys)
{
	if (!call)
		return take_chunks(in, &load->captured, keys);

	size_t before = captured_size(&call->captured);
	bool is_whole = take_chunks(in, &call->captured, keys);

	run_reader_hold(&load->run_reader, captured_size(&call->captured) - before);
	return is_whole;
}

static bool take_exit(struct load *load, struct cursor *in, struct event *event, bool has_chunks)
{
	uint64_t end, index;

	if (!take_below(in, CALL_PASSED + 1, &end) || end == CALL_OPEN ||
	    !take_below(in, PRECEDENT_COUNT, &index))
		return false;

	struct precedent *precedent = &load->precedents[index];
	struct call *call = run_reader_innermost(&load->run_reader, event);
	const struct saved_field *fields = precedent->exit;

	if (!take_fields(load, in, precedent->exit, EXIT_FIELDS) ||
	    (load->has_columns &&
	     !cursor_varint(&load->columns[COLUMN_OVERHEADS], &precedent->exit[EXIT_LAG].value)) ||
	    (has_chunks && !take_exit_chunks(load, in, call, precedent->keys[1])))
		return false;
	if (call) {
		call->end = end;
		call->exit_ns = event->time_ns -
				MIN(event->time_ns - call->entry_ns, fields[EXIT_LAG].value);
		call->system_ns = fields[EXIT_SYSTEM_NS].value;
		fields_copy(call->results, &fields[EXIT_RESULTS], CALL_RESULTS);
	}
	run_reader_exit(&load->run_reader, event);
	return true;
}

static bool take_switch(struct load *load, struct cursor *in, struct event *event,
			bool has_overhead)
{
	uint64_t ticket, overhead_ns = 0;

	if (!cursor_varint(in, &ticket) || (has_overhead && !cursor_varint(in, &overhead_ns)))
		return false;
	if (event->type == EVENT_SUSPEND)
		run_reader_suspend(&load->run_reader, event, ticket, overhead_ns);
	else
		run_reader_resume(&load->run_reader, event, ticket, overhead_ns);
	return true;
}

static bool take_attach(struct cursor *in, struct event *event)
{
	uint64_t cause, threads;

	if (!take_below(in, ATTACH_OBSERVED + 1, &cause) ||
	    !take_int(in, &event->attach.parent_tid) || !cursor_varint(in, &threads))
		return false;
	event->attach.cause = cause;
	event->attach.threads = threads;
	return true;
}

static bool take_details(struct cursor *in, struct event *event)
{
	switch (event->type) {
	case EVENT_START:
	case EVENT_END:
	case EVENT_DETACH:
	case EVENT_STILL_OPEN:
	case EVENT_EXEC:
		return true;
	case EVENT_ATTACH:
		return take_attach(in, event);
	case EVENT_EXITED:
		return take_int(in, &event->wait_status);
	case EVENT_SUPERSEDED:
		return take_int(in, &event->former_tid);
	case EVENT_SIGNAL:
	case EVENT_STOPPED:
		return take_int(in, &event->signal);
	case EVENT_LOST:
		return cursor_varint(in, &event->lost.count) &&
		       cursor_string(in, &event->lost.reason);
	default:
		return false;
	}
}

static void emit(struct load *load, const struct event *event)
{
	load->run_reader.consumer->take(load->run_reader.consumer, event);
}

static void start_once(struct load *load)
{
	if (!load->started)
		emit(load, &load->start);
	load->started = true;
}

static bool take_other(struct load *load, struct cursor *in, struct event *event, bool has_chunks)
{
	if (!take_details(in, event) ||
	    (has_chunks && !take_chunks(in, &load->captured, (uint64_t[KEYS_REMEMBERED]){ 0 })))
		return false;
	if (event->type == EVENT_START)
		start_once(load);
	else if (event->type == EVENT_END)
		load->ended = true;
	else
		run_reader_other(&load->run_reader, event);
	return true;
}

static inline bool take_head(struct load *load, struct cursor *in, uint64_t tag)
{
	struct event *head = &load->head;
	uint64_t abi, elapsed_ns;

	if (tag & TAG_THREAD) {
		if (!take_int(in, &head->tid) || !take_int(in, &head->pid) ||
		    !take_below(in, ABI_COUNT, &abi))
			return false;
		head->abi = abi;
	}
	if (!take_below(&load->columns[COLUMN_TIMES], INT64_MAX - head->time_ns, &elapsed_ns))
		return false;
	head->time_ns += elapsed_ns;
	head->type = tag & TAG_TYPE;
	return true;
}

/* The calls that were open before a gap are ended, since it may have swallowed their exits. */
static void gap_mark(struct load *load, uint64_t count, const char *reason)
{
	start_once(load);
	run_reader_abandon(&load->run_reader, load->latest_ns);
	emit(load, &(struct event){ EVENT_LOST, load->head.pid, load->head.tid, load->head.abi,
				    load->latest_ns, &load->run_reader.no_captured,
				    .lost = { count, reason } });
}

/* Kept out of line: it is rare, and every event comes through its caller. */
__attribute__((noinline)) static void gap_cross(struct load *load, uint64_t end_ns)
{
	gap_mark(load, load->gap_size, "the saved file is damaged here");
	diag_warn("%s is damaged, and %ju of its events are missing, from %.6f s to %.6f s into "
		  "the run; if it is a copy, copy it again",
		  load->reader.name, (uintmax_t)load->gap_size, (double)load->latest_ns / 1e9,
		  (double)end_ns / 1e9);
	load->gap_size = 0;
}

static bool take_record(struct load *load, struct cursor *in)
{
	uint64_t tag;

	if (!cursor_uint(in, 1, &tag))
		return false;
	if (tag == RECORD_SYMBOL)
		return take_symbol(load, in);
	if (!take_head(load, in, tag))
		return false;

	struct event event = load->head;
	bool has_chunks = tag & TAG_CHUNKS, whole;

	if (load->gap_size)
		gap_cross(load, event.time_ns);
	if (event.type != EVENT_START)
		start_once(load);
	event.time_ns = load->latest_ns = MAX(load->latest_ns, event.time_ns);
	if (event.type == EVENT_ENTER)
		whole = take_entry(load, in, &event, has_chunks);
	else if (event.type == EVENT_EXIT)
		whole = take_exit(load, in, &event, has_chunks);
	else if (event.type == EVENT_SUSPEND || event.type == EVENT_RESUME)
		whole = take_switch(load, in, &event, tag & TAG_OVERHEAD);
	else
		whole = take_other(load, in, &event, has_chunks);
	if (load->captured.count)
		captured_clear(&load->captured);
	load->event_count += whole;
	return whole;
}

static bool take_syscall_set(struct cursor *in, enum abi machine, struct syscall_set *set)
{
	const uint8_t *bits;

	ABI_FOR_EACH_OF (abi, machine) {
		if (!cursor_take(in, SYSCALL_LIMIT / CHAR_BIT, &bits))
			return false;
		for (int number = 0; number < SYSCALL_LIMIT; number++)
			set->has[abi][number] = bits[number / CHAR_BIT] >> number % CHAR_BIT & 1;
	}
	return true;
}

static bool take_prototypes(struct cursor *in, description_texts *texts)
{
	uint64_t count, size;
	const uint8_t *bytes;

	if (!take_below(in, PROTOTYPE_FILES_LIMIT, &count))
		return false;
	for (; count; count--) {
		struct buf text = { 0 };

		if (!cursor_varint(in, &size) || !cursor_take(in, size, &bytes))
			return false;
		buf_add(&text, bytes, size);
		VEC_PUSH(texts, text);
	}
	return true;
}

static void run_info_free(struct run_info *run_info)
{
	VEC_FOR_EACH (text, &run_info->prototypes)
		buf_free(text);
	free(run_info->prototypes.items);
	free((char *)run_info->lib_from);
	free((struct syscall_set *)run_info->syscalls);
}

/* `run_info` is to be freed, whether or not this fails. */
static bool take_run_info(struct cursor *in, uint64_t flags, struct run_info *run_info)
{
	uint64_t layers, string_limit, extras, machine = ABI_X86_64;
	const char *lib_from;
	struct syscall_set *syscalls;

	if (!cursor_varint(in, &layers) || !cursor_varint(in, &string_limit) ||
	    !cursor_string(in, &lib_from))
		return false;
	if ((flags & RUN_MACHINE) &&
	    (!take_below(in, ABI_COUNT, &machine) || abi_is_compat(machine)))
		return false;
	*run_info = (struct run_info){
		.machine = machine,
		.layers = layers,
		.string_limit = string_limit,
		.system_times = flags & RUN_SYSTEM_TIMES,
		.stacks = flags & RUN_STACKS,
		.lib_from = xstrdup(lib_from),
		.follows = flags & RUN_FOLLOWS,
		.is_narrowed = flags & RUN_NARROWED,
		.lacks_prototypes = flags & RUN_PROTOTYPES_ELSEWHERE,
	};
	if (!cursor_varint(in, &extras) || !take_int(in, &run_info->utc_offset))
		return false;
	run_info->extras = extras;
	run_info->syscalls = syscalls =
		flags & RUN_SYSCALL_SET ? xcalloc(1, sizeof *syscalls) : NULL;
	return (!syscalls || take_syscall_set(in, machine, syscalls)) &&
	       (run_info->lacks_prototypes || take_prototypes(in, &run_info->prototypes));
}

/* The first whole block says what the run is. False for a block of another run. */
static bool take_preamble(struct load *load, struct cursor *in)
{
	struct run_info run_info = { 0 };
	uint64_t wall_ns, roots, flags = 0;
	bool is_whole = cursor_varint(in, &load->block_first) && cursor_varint(in, &wall_ns) &&
			cursor_varint(in, &roots) && cursor_varint(in, &flags) &&
			take_run_info(in, flags, &run_info);

	load->has_columns = flags & RUN_COLUMNS;
	if (!is_whole || load->run_info.lib_from) {
		run_info_free(&run_info);
		load->has_other_run |= is_whole && wall_ns != load->start.start.wall_ns;
		return is_whole && wall_ns == load->start.start.wall_ns;
	}
	load->run_info = run_info;
	load->start =
		(struct event){ EVENT_START, .abi = run_info.machine, .captured = &load->captured,
				.start = { wall_ns, run_info.follows, roots } };
	return true;
}

/* A column that is not whole is left empty, so the block ends at the first record that needs it. */
static void take_columns(struct load *load, struct cursor *in)
{
	for (enum column column = 0; column < COLUMN_COUNT; column++) {
		struct cursor *taken = &load->columns[column];
		uint64_t size;

		taken->left =
			cursor_varint(in, &size) && cursor_take(in, size, &taken->next) ? size : 0;
	}
}

static bool block_open(struct load *load, struct cursor block)
{
	uint64_t length;

	if (!cursor_uint(&block, BLOCK_LENGTH_SIZE, &length) ||
	    !cursor_take(&block, length, &load->records.next))
		return false;
	load->records.left = length;
	if (!take_preamble(load, &load->records))
		return false;
	if (load->has_columns)
		take_columns(load, &block);
	else
		load->columns[COLUMN_TIMES] = block;
	return true;
}

/* A block that repeats earlier events is passed over, like a damaged one. */
static bool block_next(struct load *load)
{
	struct cursor block;

	do {
		if (!block_read(&load->reader, &block))
			return false;
	} while (!block_open(load, block) || load->block_first < load->event_count);
	load->gap_size += load->block_first - load->event_count;
	load->missing_count += load->block_first - load->event_count;
	load->event_count = load->block_first;
	load->head.time_ns = 0;
	memset(load->precedents, 0, sizeof load->precedents);
	return true;
}

static void before_read(struct block_reader *reader)
{
	struct load *load = CONTAINER_OF(reader, struct load, reader);

	if (load->is_over)
		return;
	if (load->started)
		load->run_reader.consumer->flush(load->run_reader.consumer);
	if (load->watch)
		load->watch(&(struct load_progress){ reader->total, load->event_count,
						     load->latest_ns });
}

struct load *load_open(int fd, const char *name)
{
	struct load *load = xcalloc(1, sizeof *load);

	load->reader = (struct block_reader){ .fd = fd, .name = name, .before_read = before_read };
	load->head.captured = &load->captured;
	block_reader_start(&load->reader);
	if (!block_next(load))
		diag_fail("%s is damaged or cut short, and has no whole block; save the run again",
			  name);
	return load;
}

const struct run_info *load_run_info(const struct load *load)
{
	return &load->run_info;
}

void load_hide_arguments(struct load *load)
{
	load->hides_arguments = true;
}

void load_watch(struct load *load, void (*watch)(const struct load_progress *done))
{
	load->watch = watch;
}

void load_request_end(struct load *load)
{
	load->end_requested = true;
}

static bool goes_on(const struct load *load)
{
	return !load->ended && !load->end_requested && !load->run_reader.excess;
}

/* Files that were joined, as by cat, have more blocks after the end of the first run. */
static void rest_check(struct load *load)
{
	struct cursor block;

	load->is_over = true;
	if (load->ended && !load->end_requested && block_read(&load->reader, &block))
		load->has_other_run = true;
	if (load->has_other_run)
		diag_warn("%s holds more than one run, and only the first is shown; load each "
			  "saved file by itself",
			  load->reader.name);
}

bool load_run(struct load *load, struct consumer *consumer)
{
	load->run_reader.consumer = consumer;
	do {
		while (goes_on(load) && take_record(load, &load->records))
			continue;
	} while (goes_on(load) && block_next(load));
	start_once(load);
	if (goes_on(load))
		gap_mark(load, 0, "the saved file ends here");
	else if (load->run_reader.excess)
		gap_mark(load, 0, "the rest of the saved file is not loaded");
	run_reader_abandon(&load->run_reader, load->latest_ns);
	emit(load, &(struct event){ EVENT_END, .time_ns = load->latest_ns,
				    .captured = &load->run_reader.no_captured });
	if (load->run_reader.excess)
		diag_warn("%s has over %s, so all is left out after %ju events; if it is a real "
			  "run, save less of it",
			  load->reader.name, load->run_reader.excess, (uintmax_t)load->event_count);
	else if (goes_on(load))
		diag_warn("%s is cut short or damaged: all is missing after %ju events, %.6f s "
			  "into the run; if it is a copy or still being written, try again",
			  load->reader.name, (uintmax_t)load->event_count,
			  (double)load->latest_ns / 1e9);
	rest_check(load);
	return !goes_on(load) && !load->run_reader.excess && !load->missing_count &&
	       !load->reader.lacks_header && !load->has_other_run;
}

void load_free(struct load *load)
{
	MAP_FOR_EACH (entry, &load->symbols) {
		struct symbol *symbol = entry->value;

		free((char *)symbol->name);
		free((char *)symbol->module);
		free((char *)symbol->description);
		free(symbol);
	}
	map_free(&load->symbols);
	run_reader_free(&load->run_reader);
	block_reader_close(&load->reader);
	captured_free(&load->captured);
	run_info_free(&load->run_info);
	free(load);
}
