/*
 * The frame table, by which the agent walks a thread's stack for -k.
 *
 * Only the unwind rules can tell where a stack ends, be it a thread's, a signal handler's or a
 * coroutine's. So the tracer puts the rules of each address that it has walked at a stop into this
 * table, in a short form. The agent follows them to the outermost frame, and records a number for
 * each frame. At an address that the table lacks it declines, and that stop fills the gap.
 *
 * Threads read the table while the tracer writes it. An entry is complete before a slot names it,
 * and changes only when the whole table is emptied, which `edition` tells.
 */
#ifndef STRATA_FRAME_TABLE_H
#define STRATA_FRAME_TABLE_H

#include <stdbool.h>
#include <stdint.h>

#include "registers.h"

/* A walk that has not ended by then is cut short. */
enum { STACK_FRAMES_MAX = 256 };

/* How a frame came to be at its ip. */
enum arrival { ARRIVAL_EXACT, ARRIVAL_AFTER_CALL, ARRIVAL_AFTER_SYSCALL, ARRIVAL_COUNT };

/* What a short rule can start from. BASE_SPARE is the register that frame_spare_register names. */
enum base { BASE_ZERO, BASE_CFA, BASE_SP, BASE_FP, BASE_SPARE, BASE_COUNT };

/* The link register, or else %rbx, which holds the frame of the loader's lazy binding. */
static inline unsigned frame_spare_register(void)
{
	enum { RBX = 3 };

	return abi_registers(ABI_NATIVE)->pushed ? RBX : abi_registers(ABI_NATIVE)->link;
}

/* A base plus an offset, or the word at that address. */
struct short_rule {
	int32_t offset;
	uint8_t base;
	bool is_loaded;
};

/* How to find the caller's registers. The CFA comes first. */
struct short_rules {
	struct short_rule cfa, ip, sp, fp, spare;
};

struct frame_entry {
	uint64_t address; /* The frame's ip; but for a system call, that of its instruction. */
	uint32_t number;  /* By which the tracer knows what to show for it. */
	uint8_t arrival, callers_arrival;
	bool is_last;      /* The walk ends here, and there are no rules. */
	bool ends_at_zero; /* It also does if the caller's ip is 0. */
	struct short_rules rules;
};

enum { FRAME_SLOT_BITS = 15, FRAME_SLOTS = 1 << FRAME_SLOT_BITS, FRAME_ENTRIES = FRAME_SLOTS / 2 };

struct frame_table {
	uint64_t edition; /* It is odd while the table is being emptied. */
	uint64_t ip_mask; /* Takes the signature off a return address. */
	/* One more than an entry's index, or 0. If a slot is taken, the next free one serves. */
	uint16_t slots[FRAME_SLOTS];
	struct frame_entry entries[FRAME_ENTRIES];
};

/* What tells one entry from another, in one number. */
static inline uint64_t frame_key(uint64_t address, enum arrival arrival)
{
	return address * ARRIVAL_COUNT + arrival;
}

static inline uint32_t frame_first_slot(uint64_t address)
{
	return address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - FRAME_SLOT_BITS);
}

#endif
