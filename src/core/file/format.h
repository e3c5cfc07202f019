/*
 * What the writer and the reader of a saved run agree on. man/strata-file.5 is the specification.
 */
#ifndef STRATA_FILE_FORMAT_H
#define STRATA_FILE_FORMAT_H

#include "core/desc/descriptions.h"
#include "core/desc/syscalls.h"
#include "event.h"

enum {
	FORMAT_VERSION = 2,
	FORMAT_VERSION_OLDEST = 1,
	BLOCK_SIZE_USUAL = 256 << 10,
	EVENT_BYTES_MAX = 32 << 20, /* Of captured data. */
	CHUNKS_MAX = 1 << 20,
	BLOCK_SIZE_MAX = 64 << 20,
	BLOCK_LENGTH_SIZE = 4, /* A block begins with the length of what precedes its columns. */
	VARINT_SIZE_MAX = 10,
};

/* A record's first byte. */
enum { TAG_TYPE = 0x1f, TAG_THREAD = 0x20, TAG_CHUNKS = 0x40, TAG_OVERHEAD = 0x80 };
enum { RECORD_SYMBOL = TAG_TYPE }; /* The other types are those of enum event_type. */

/* A chunk's first byte. */
enum { CHUNK_ATTRIBUTE = 0x3f, CHUNK_HAS_ERROR = 0x40, CHUNK_AT_EXIT = 0x80 };

/* The first byte of an entry: one of these, plus the ABI for a system call. */
enum { CALLEE_SYMBOL, CALLEE_SYSCALL };

enum { SYMBOL_IS_POINT = 1, SYMBOL_IS_OPAQUE = 2, SYMBOL_FLAGS_LIMIT = 4 };

enum {
	RUN_FOLLOWS = 1 << 0,
	RUN_SYSTEM_TIMES = 1 << 1,
	RUN_STACKS = 1 << 2,
	RUN_DETAILED = 1 << 3, /* Always set, and never read. */
	RUN_NARROWED = 1 << 4,
	RUN_SYSCALL_SET = 1 << 5,
	RUN_PROTOTYPES_ELSEWHERE = 1 << 6,
	RUN_MACHINE = 1 << 7, /* The machine is named, since it is not x86-64. */
	RUN_COLUMNS =
		1 << 8, /* Version 1 has only times after its records, and all else in them. */
};

/* The parts of a block that follow its records. */
enum column { COLUMN_CHANGES, COLUMN_OVERHEADS, COLUMN_TIMES, COLUMN_COUNT };

/* Data that is captured only on request. The bits of enum fd_detail lie above these. */
enum {
	EXTRA_PID_NAMES = 1 << 0,
	EXTRA_PID_TRANSLATION = 1 << 1,
	EXTRA_NAMESPACES = 1 << 2,
	EXTRA_READS = 1 << 3,
	EXTRA_WRITES = 1 << 4,
	EXTRA_ALLOCATION_SITES = 1 << 5,
	EXTRA_FD_DETAILS_SHIFT = 8,
};

/* How a run was traced. Every block repeats it. */
struct run_info {
	enum abi machine;
	unsigned layers; /* Bit N for layer N. */
	uint32_t string_limit;
	bool system_times, stacks;
	const char *lib_from; /* As the user wrote it, or "". */
	bool follows;
	bool is_narrowed; /* A filter dropped some of the selected calls. */
	unsigned extras;
	int32_t utc_offset;                 /* At the start, in seconds east of UTC. */
	const struct syscall_set *syscalls; /* Those that were selected, or NULL for all. */
	description_texts prototypes;       /* The user's. */
	bool lacks_prototypes;              /* There were some, in a block that is lost. */
};

enum { ENTRY_LAG, ENTRY_IP, ENTRY_RESUMES, ENTRY_REGS, ENTRY_FIELDS = ENTRY_REGS + CALL_REGS };
enum { EXIT_LAG, EXIT_SYSTEM_NS, EXIT_RESULTS, EXIT_FIELDS = EXIT_RESULTS + CALL_RESULTS };
enum { SYSCALL_REGS = 6, KEYS_REMEMBERED = 4, PRECEDENT_COUNT = 256 };

/* Version 1 has no use for the last two members. */
struct saved_field {
	uint64_t value;
	uint64_t change;   /* Its last one. */
	uint64_t expected; /* What its next change is written as a difference from. */
};

static inline uint64_t magnitude_of(uint64_t change)
{
	return (int64_t)change < 0 ? -change : change;
}

/* A counter, an offset or a rising address changes by about as much as the time before. */
static inline void field_change(struct saved_field *field, uint64_t change)
{
	field->expected =
		magnitude_of(change - field->change) < magnitude_of(change) / 2 ? change : 0;
	field->change = change;
	field->value += change;
}

/* The last call of a kind, from which the next is written as a difference. Zero in each block. */
struct precedent {
	struct saved_field entry[ENTRY_FIELDS], exit[EXIT_FIELDS];
	uint64_t keys[2][KEYS_REMEMBERED]; /* Of the chunks in its entry's and its exit's record. */
};

/* Kinds of call may share a precedent, which only makes their records longer. */
static inline unsigned precedent_index(bool is_symbol, uint64_t number_or_id)
{
	return (is_symbol ? ~number_or_id : number_or_id) % PRECEDENT_COUNT;
}

#endif
