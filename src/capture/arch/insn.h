/* One machine instruction: how long it is, and what ties it to its address. */
#ifndef STRATA_ARCH_INSN_H
#define STRATA_ARCH_INSN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi.h"
#include "machine.h"

enum insn_kind {
	INSN_PLAIN,
	INSN_NOP,
	/* An indirect branch may need it. A trap can stand for it, but no jump. */
	INSN_LANDING_PAD,
	INSN_SYSCALL,
	INSN_RETURN,
	INSN_JUMP,
	INSN_BRANCH,       /* A jump on a condition. */
	INSN_SHORT_BRANCH, /* loop and jrcxz, which have no long form. */
	INSN_CALL,
	INSN_JUMP_INDIRECT,
	INSN_CALL_INDIRECT,
	INSN_UNMOVABLE,
};

struct insn {
	uint64_t address;
	/*
	 * Where a direct branch goes, or what an operand relative to the instruction pointer names.
	 */
	uint64_t target;
	enum abi abi;
	enum insn_kind kind;
	uint8_t size;
	uint8_t opcode_at; /* x86: after the prefixes. */
	uint8_t offset_at; /* Where such an operand's four bytes are, or 0. */
	uint8_t bytes[INSN_SIZE_MAX];
};

/* False if the bytes are no known instruction, or its length is in doubt. */
bool insn_decode(struct insn *insn, enum abi abi, uint64_t address, const uint8_t *bytes,
		 size_t size);

/* The size alone, which is far quicker to find and less sure. 0 if it is in doubt. */
size_t insn_measure(enum abi abi, const uint8_t *bytes, size_t size);

/* Whether it always raises a signal, so that what follows it is reached by other ways. */
bool insn_halts(const struct insn *insn);

/* Whether code is known to branch into such an instruction, past its first byte. */
bool insn_may_be_entered_late(const struct insn *insn);

/* Whether those TRAP_SIZE bytes raise the same signal as our trap. */
bool insn_is_trap(const uint8_t *bytes);

static inline uint64_t insn_end(const struct insn *insn)
{
	return insn->address + insn->size;
}

static inline bool insn_is_direct_jump(const struct insn *insn)
{
	return insn->kind == INSN_JUMP || insn->kind == INSN_BRANCH ||
	       insn->kind == INSN_SHORT_BRANCH;
}

static inline bool insn_is_call(const struct insn *insn)
{
	return insn->kind == INSN_CALL || insn->kind == INSN_CALL_INDIRECT;
}

static inline bool insn_falls_through(const struct insn *insn)
{
	return insn->kind != INSN_RETURN && insn->kind != INSN_JUMP &&
	       insn->kind != INSN_JUMP_INDIRECT && !insn_is_call(insn);
}

#endif
