/*
 * The length of an instruction by the rules of its encoding alone, without knowing what it does.
 * Whatever those rules leave open, or processors disagree on, is in doubt and has no length.
 */
#ifndef STRATA_ARCH_X86_LENGTH_H
#define STRATA_ARCH_X86_LENGTH_H

#include "capture/arch/insn.h"

enum { OPCODE_ESCAPE = 0x0f, OPCODE_SYSCALL = 0x05 };

/* Measuring may read this far, whatever the bytes are. */
enum { LENGTH_PADDED_SIZE = 2 * INSN_SIZE_MAX + 2 };

struct length {
	size_t size;      /* 0 if it is in doubt. */
	size_t opcode_at; /* After the legacy prefixes and REX. */
	size_t modrm_at;  /* 0 if there is no ModRM byte. */
	bool is_vector;   /* It has a VEX, EVEX or XOP prefix. */
};

struct length length_measure(enum abi abi, const uint8_t padded[LENGTH_PADDED_SIZE]);

/* The first OPCODE_ESCAPE that is followed by `opcode`, or NULL. It is several times as quick as
 * memmem. */
const uint8_t *opcode_search(const uint8_t *bytes, size_t size, uint8_t opcode);

#endif
