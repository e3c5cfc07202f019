/*
 * What depends on its address is rebuilt from constants, so only branches have a reach. The
 * register that takes a constant is one that the instruction would overwrite anyway, which makes it
 * harmless to start the instruction again. Branches back are direct: a guarded page would refuse a
 * `br`.
 */
#include "capture/arch/stub.h"

#include "capture/arch/aarch64/encoding.h"

#define OP_MOVZ 0xd2800000U
#define OP_MOVK 0xf2800000U

enum { LINKS = 1 << 21, HAS_MODIFIER = 1 << 24, IS_VECTOR = 1 << 26 };

/* Sets a register, in one to four instructions that all have that mark. */
static void stub_add_constant(struct stub *stub, struct mark mark, unsigned reg, uint64_t value)
{
	for (unsigned half = 0; half < 4; half++) {
		uint32_t part = (uint16_t)(value >> 16 * half);

		if (part || !half)
			stub_add_word(stub, mark,
				      (half ? OP_MOVK : OP_MOVZ) | half << 21 | part << 5 | reg);
	}
}

void stub_leave(struct stub *stub, uint64_t target)
{
	uint32_t word;

	if (!branch_encode(stub_end(stub), target, &word))
		word = word_of((const uint8_t *)TRAP_BYTES);
	stub_add_word(stub, (struct mark){ .original = target }, word);
}

/* With the opposite condition, it skips a jump to the target. */
static void move_branch(struct stub *stub, struct mark mark, const struct insn *insn)
{
	uint32_t word = word_of(insn->bytes);
	bool tests_flags = word >> 24 == 0x54, tests_bit = field_of(word, 25, 6) == 0x1b;
	uint32_t offset_mask = (tests_bit ? 0x3fffU : 0x7ffffU) << 5;

	word ^= tests_flags ? 1 : 1U << 24;
	stub_add_word(stub, mark, (word & ~offset_mask) | 2 << 5);
	stub_leave(stub, insn->target);
}

/* From an unguarded page, any landing pad that takes a `blr` takes a `br` too. */
static void move_indirect_call(struct stub *stub, struct mark mark, const struct insn *insn)
{
	uint32_t word = word_of(insn->bytes);

	stub->is_broken |=
		rn_of(word) == REG_LINK || ((word & HAS_MODIFIER) && rd_of(word) == REG_LINK);
	stub_add_constant(stub, mark, REG_LINK, insn_end(insn));
	stub_add_word(stub, mark, word & ~(uint32_t)LINKS);
}

static void move_vector_load(struct stub *stub, struct mark mark, const struct insn *insn)
{
	static const uint32_t loads[] = { 0xbd400000, 0xfd400000, 0x3dc00000, 0 }; /* s, d, q */
	uint32_t word = word_of(insn->bytes);

	stub->is_broken |= !loads[word >> 30];
	stub_add_word(stub, mark, OP_SPILL);
	mark.pushed = SPILL_SIZE;
	stub_add_constant(stub, mark, REG_SCRATCH, insn->target);
	stub_add_word(stub, mark, loads[word >> 30] | REG_SCRATCH << 5 | rd_of(word));
	stub_add_word(stub, (struct mark){ .original = insn_end(insn), .pushed = SPILL_SIZE },
		      OP_UNSPILL);
}

static void move_load(struct stub *stub, struct mark mark, const struct insn *insn)
{
	static const uint32_t loads[] = { 0xb9400000, 0xf9400000, 0xb9800000, 0 }; /* w, x, sw */
	uint32_t word = word_of(insn->bytes), reg = rd_of(word);

	if (word & IS_VECTOR) {
		move_vector_load(stub, mark, insn);
	} else if (!loads[word >> 30] || reg == REG_ZERO) { /* A prefetch, or as good as one. */
		stub_add_word(stub, mark, OP_NOP);
	} else {
		stub_add_constant(stub, mark, reg, insn->target);
		stub_add_word(stub, mark, loads[word >> 30] | reg << 5 | reg);
	}
}

void stub_move(struct stub *stub, const struct insn *insn)
{
	struct mark mark = { .original = insn->address, .stage = MARK_PASSED };
	uint32_t word = word_of(insn->bytes);

	if (insn->kind == INSN_CALL)
		stub_add_constant(stub, mark, REG_LINK, insn_end(insn));
	if (insn->kind == INSN_UNMOVABLE)
		stub->is_broken = true;
	else if (insn->kind == INSN_CALL || insn->kind == INSN_JUMP)
		stub_leave(stub, insn->target);
	else if (insn->kind == INSN_CALL_INDIRECT)
		move_indirect_call(stub, mark, insn);
	else if (insn->kind == INSN_BRANCH)
		move_branch(stub, mark, insn);
	else if (is_adr_or_adrp(word))
		stub_add_constant(stub, mark, rd_of(word), insn->target);
	else if (is_literal_load(word))
		move_load(stub, mark, insn);
	else
		stub_add_word(stub, mark, word);
}
