/*
 * Every aligned word counts as an instruction: one that is undefined faults in a stub as it would
 * in place. Only the few kinds that depend on their address, or change the flow, need telling
 * apart.
 */
#include "capture/arch/insn.h"

#include "capture/arch/aarch64/encoding.h"

struct form {
	uint32_t mask, bits;
	enum insn_kind kind;
	uint8_t offset_low, offset_width; /* The field that counts words to its target, if any. */
};

/* The first that matches holds. */
static const struct form forms[] = {
	{ 0xfc000000, OP_B, INSN_JUMP, 0, 26 },
	{ 0xfc000000, OP_BL, INSN_CALL, 0, 26 },
	{ 0xff00000e, 0x5400000e, INSN_JUMP, 5, 19 },         /* b.al, b.nv */
	{ 0xff000000, 0x54000000, INSN_BRANCH, 5, 19 },       /* b.cond, bc.cond */
	{ 0x7e000000, 0x34000000, INSN_BRANCH, 5, 19 },       /* cbz, cbnz */
	{ 0x7e000000, 0x36000000, INSN_BRANCH, 5, 14 },       /* tbz, tbnz */
	{ 0x7e000000, 0x74000000, INSN_UNMOVABLE, 0, 0 },     /* cb<cc> of Armv9.6 */
	{ 0xff000000, 0x55000000, INSN_UNMOVABLE, 0, 0 },     /* retaasppc names its function. */
	{ 0xffc00000, 0xf3800000, INSN_UNMOVABLE, 0, 0 },     /* So does autiasppc, */
	{ 0xfffffbff, 0xdac1a3fe, INSN_UNMOVABLE, 0, 0 },     /* and paciasppc signs with pc, */
	{ 0xffffffff, 0xd50324ff, INSN_UNMOVABLE, 0, 0 },     /* as does what follows pacm. */
	{ 0x3b000000, 0x18000000, INSN_PLAIN, 5, 19 },        /* ldr, ldrsw and prfm of a literal */
	{ 0xfeff0000, 0xd61f0000, INSN_JUMP_INDIRECT, 0, 0 }, /* br, braa, braaz and so on */
	{ 0xfeff0000, 0xd63f0000, INSN_CALL_INDIRECT, 0, 0 },
	{ 0xffff0000, 0xd65f0000, INSN_RETURN, 0, 0 },
	{ 0xffe0001f, 0xd4000001, INSN_SYSCALL, 0, 0 },
	{ 0xffffff3f, 0xd503241f, INSN_LANDING_PAD, 0, 0 }, /* bti */
	{ 0xffffffbf, 0xd503233f, INSN_LANDING_PAD, 0, 0 }, /* paciasp, pacibsp */
	{ 0xffffffff, OP_NOP, INSN_NOP, 0, 0 },
	{ 0, 0, INSN_PLAIN, 0, 0 },
};

static uint64_t address_computed(uint32_t word, uint64_t address)
{
	int64_t offset = signed_field_of(word, 5, 19) * 4 + field_of(word, 29, 2);

	return is_adrp(word) ? (address & ~(uint64_t)0xfff) + offset * 0x1000 : address + offset;
}

bool insn_decode(struct insn *insn, enum abi abi, uint64_t address, const uint8_t *bytes,
		 size_t size)
{
	const struct form *form = forms;

	*insn = (struct insn){ .address = address, .abi = abi, .size = WORD_SIZE };
	if (size < WORD_SIZE || address % WORD_SIZE)
		return false;

	uint32_t word = word_of(bytes);

	while ((word & form->mask) != form->bits)
		form++;
	memcpy(insn->bytes, bytes, WORD_SIZE);
	insn->kind = form->kind;
	if (form->offset_width)
		insn->target =
			address +
			signed_field_of(word, form->offset_low, form->offset_width) * WORD_SIZE;
	else if (is_adr_or_adrp(word))
		insn->target = address_computed(word, address);
	return true;
}

size_t insn_measure(enum abi abi, const uint8_t *bytes, size_t size)
{
	(void)abi;
	(void)bytes;
	return size < WORD_SIZE ? 0 : WORD_SIZE;
}

bool insn_halts(const struct insn *insn)
{
	return insn_is_trap(insn->bytes) || word_of(insn->bytes) >> 16 == 0; /* udf */
}

bool insn_may_be_entered_late(const struct insn *insn)
{
	(void)insn;
	return false;
}

bool insn_is_trap(const uint8_t *bytes)
{
	return (word_of(bytes) & 0xffe0001f) == 0xd4200000;
}
