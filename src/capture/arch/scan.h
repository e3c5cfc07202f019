/* Searches of machine code for the shapes that compilers and linkers leave in it. */
#ifndef STRATA_ARCH_SCAN_H
#define STRATA_ARCH_SCAN_H

#include "capture/arch/insn.h"

struct code_range {
	enum abi abi;
	uint64_t address;
	size_t size;
	const uint8_t *bytes;
};

/* The instruction at `address`, which must lie in the range. */
bool scan_decode(const struct code_range *code, uint64_t address, struct insn *insn);

struct slot_scan {
	uint64_t first, last; /* The slots of interest lie between these. */
	uint64_t got;         /* What an i386 PLT has in %ebx, if the range is a PLT. */
	bool is_plt;
	bool (*is_slot)(struct slot_scan *self, uint64_t slot);
	/* `branch` calls or jumps through the slot; NULL if the code may only read it. */
	void (*found)(struct slot_scan *self, uint64_t slot, const struct insn *branch);
};

void scan_slot_uses(const struct code_range *code, struct slot_scan *scan);

/*
 * What the call before `return_address` went through: false for a direct call, otherwise true, with
 * *slot set if the target was read from a fixed address.
 */
bool scan_call_was_indirect(const struct code_range *code, uint64_t return_address, uint64_t *slot);

/* Whether some instruction in the range jumps, or may jump, to `target`. */
bool scan_jumps_to(const struct code_range *code, uint64_t target);

/* Moves *address on to the first bytes that look like a system call. False if there are none. */
bool scan_next_syscall(const struct code_range *code, uint64_t *address);

/* The number that the bytes before that call seem to give it, or -1. It is only a hint. */
int scan_guess_syscall_number(const struct code_range *code, uint64_t address);

/* Whether an instruction starts at `address`, going by those from the start of the range. */
enum boundary { BOUNDARY_NO, BOUNDARY_YES, BOUNDARY_IN_DOUBT };
enum boundary scan_boundary(const struct code_range *code, uint64_t address);

/*
 * Where a function's entry is watched: after its landing pad, if it has one that a jump may not
 * replace. Its arguments, stack pointer and return address are still as they came.
 */
uint64_t scan_entry_body(const struct code_range *function);

/* Why a trap at that instruction would break the code around it, or NULL. */
const char *scan_trap_obstacle(const struct code_range *code, uint64_t address);

/*
 * Whether the code starts with a signal trampoline of SIGNAL_RETURN_SIZE bytes that the program's
 * own unwinder knows only by those bytes. They must never be changed.
 */
bool scan_is_signal_return(const struct code_range *code);

/* Where a Go function has passed its stack check, which runs again after the stack has grown. */
uint64_t scan_go_body(const struct code_range *function);

/* For musl's __errno_location: what it adds to the thread pointer. False if it is not so simple. */
bool scan_errno_offset(const struct code_range *function, uint64_t *offset);

#endif
