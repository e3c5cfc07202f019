/* The fields and opcodes of A64, for this folder and for other code that writes aarch64 stubs. */
#ifndef STRATA_ARCH_AARCH64_ENCODING_H
#define STRATA_ARCH_AARCH64_ENCODING_H

#include <string.h>

#include "capture/arch/stub.h"

enum { WORD_SIZE = 4 };
enum { REG_SCRATCH = 16, REG_GO_G = 28, REG_LINK = 30, REG_SP = 31, REG_ZERO = 31 };

/*
 * No register is free at an arbitrary instruction, so a stub that needs one *spills* x16 and x30:
 * it lowers sp by this much and keeps them there. The upper half stays as it is, since Go keeps a
 * frame pointer just under sp. A mark's `pushed` is this or 0.
 */
enum { SPILL_SIZE = 32 };

#define OP_SPILL 0xa9be7bf0U   /* stp x16, x30, [sp, #-32]! */
#define OP_UNSPILL 0xa8c27bf0U /* ldp x16, x30, [sp], #32 */
#define OP_NOP 0xd503201fU
#define OP_B 0x14000000U
#define OP_BL 0x94000000U
#define OP_RET 0xd65f03c0U

static inline uint32_t word_of(const uint8_t *bytes)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof word);
	return word;
}

static inline uint32_t field_of(uint32_t word, unsigned low, unsigned width)
{
	return word >> low & ((1U << width) - 1);
}

static inline int64_t signed_field_of(uint32_t word, unsigned low, unsigned width)
{
	int64_t sign = 1 << (width - 1);

	return (field_of(word, low, width) ^ sign) - sign;
}

/* The register that is written or stored, and the one that is the base or the first source. */
static inline unsigned rd_of(uint32_t word)
{
	return field_of(word, 0, 5);
}

static inline unsigned rn_of(uint32_t word)
{
	return field_of(word, 5, 5);
}

static inline bool is_adrp(uint32_t word)
{
	return (word & 0x9f000000) == 0x90000000;
}

static inline bool is_adr_or_adrp(uint32_t word)
{
	return (word & 0x1f000000) == 0x10000000;
}

static inline bool is_literal_load(uint32_t word)
{
	return (word & 0x3b000000) == 0x18000000;
}

/* The `b` from one address to another. False if that is over 128 MiB. */
static inline bool branch_encode(uint64_t from, uint64_t to, uint32_t *word)
{
	*word = OP_B | field_of((uint32_t)((to - from) / WORD_SIZE), 0, 26);
	return from + signed_field_of(*word, 0, 26) * WORD_SIZE == to;
}

static inline void stub_add_word(struct stub *stub, struct mark mark, uint32_t word)
{
	stub_add(stub, mark, &word, sizeof word);
}

#endif
