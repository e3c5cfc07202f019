/*
 * What a function's first instructions do with the values that it was passed. Stores are followed
 * up to the first instruction that does more than move data, so they happen in every call.
 */
#ifndef STRATA_SYMBOLS_PROLOGUE_H
#define STRATA_SYMBOLS_PROLOGUE_H

#include "capture/symbols/location.h"
#include "core/base/alloc.h"

/* Where a byte was at the function's entry. */
struct origin {
	enum { ORIGIN_UNKNOWN, ORIGIN_REGISTER, ORIGIN_MEMORY } kind;
	unsigned base;  /* As in a piece. For memory, the register that points to it. */
	int64_t offset; /* From the register's lowest byte, or from where it points. */
};

/* Addresses in the frame count from the stack pointer at the entry. */
struct frame_byte {
	int64_t at;
	struct origin first, latest; /* Of what was stored there. */
};

/* All zero is empty. */
struct prologue {
	VEC(struct frame_byte) frame;
	int64_t sp, fp;
	bool has_fp;
	bool has_frame; /* An argument was stored, so the stack pointer has settled. */
	uint64_t used;  /* The registers whose first values are used, a bit for each. */
	byte_set loaded[MOST_REGISTERS]; /* What is read where each of those points. */
};

/* Each machine has its own. prologue_free ends it. */
void prologue_read(struct prologue *prologue, struct image *image, uint64_t entry);
void prologue_free(struct prologue *prologue);

/*
 * The words of its caller's stack that a function reads anywhere, or takes the address of: a bit
 * for each, from the stack pointer at the entry up. Each machine has its own.
 */
uint64_t prologue_stack_reads(struct image *image, const struct image_function *function);

struct origin prologue_load(struct prologue *prologue, enum abi abi, int64_t at);
void prologue_store(struct prologue *prologue, int64_t at, struct origin origin);

/* Whether these bytes are the whole of a register as it was at the entry. */
bool origin_is_pointer(const struct origin bytes[sizeof(uint64_t)]);

/*
 * Where a parameter came from, if DWARF puts it in the frame. This holds only for unoptimised code,
 * in which the first thing to be stored there is what was passed.
 */
struct location prologue_location(struct prologue *prologue, enum abi abi, Dwarf_Die *function,
				  Dwarf_Die *parameter, uint64_t size);

#endif
