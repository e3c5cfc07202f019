/*
 * Follows the moves with which an x86-64 function begins, and keeps the origin of each byte of each
 * register. Anything else ends that, as does a store that may be outside the frame. From there to
 * the first call or jump, only the uses of what was passed are noted.
 */
#include "capture/symbols/prologue.h"

#include <capstone/capstone.h>
#include <string.h>

#include "capture/symbols/ehframe.h"
#include "capture/symbols/passing.h"
#include "capture/symbols/rules.h"

enum {
	MOST_CODE_BYTES = 1024,
	MOST_BODY_BYTES = 1 << 14,
	WORD = 8,
	WIDEST = 16,
	GENERAL = 16,
	VECTORS = 16,
	FP = 6,
	SP = 7
};

struct walk {
	struct prologue *prologue;
	struct origin registers[GENERAL + VECTORS][WIDEST]; /* The general ones by DWARF number. */
};

/* The index in `registers`, or -1. */
static int register_index(x86_reg reg)
{
	static const x86_reg names[][4] = {
		{ X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL },
		{ X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL },
		{ X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL },
		{ X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL },
		{ X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL },
		{ X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL },
		{ X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL },
		{ X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL },
	};
	static const x86_reg r8[] = { X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B };

	if (reg >= X86_REG_XMM0 && reg < X86_REG_XMM0 + VECTORS)
		return GENERAL + (int)(reg - X86_REG_XMM0);
	for (size_t width = 0; width < ARRAY_LENGTH(r8); width++) {
		if (reg >= r8[width] && reg < r8[width] + 8)
			return 8 + (int)(reg - r8[width]);
		for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
			if (reg == names[i][width])
				return (int)i;
	}
	return -1;
}

static bool is_register(const cs_x86_op *operand, x86_reg reg)
{
	return operand->type == X86_OP_REG && operand->reg == reg;
}

static bool is_plain_memory(const cs_x86_op *operand)
{
	return operand->type == X86_OP_MEM && !operand->mem.index && !operand->mem.segment;
}

static bool is_in_frame(const struct prologue *prologue, const cs_x86_op *operand, int64_t *at)
{
	if (!is_plain_memory(operand))
		return false;
	*at = operand->mem.disp + (operand->mem.base == X86_REG_RSP ? prologue->sp : prologue->fp);
	return operand->mem.base == X86_REG_RSP ||
	       (operand->mem.base == X86_REG_RBP && prologue->has_fp);
}

static struct origin read_byte(struct walk *walk, const cs_x86_op *from, int byte)
{
	int index = from->type == X86_OP_REG ? register_index(from->reg)
		    : is_plain_memory(from)  ? register_index(from->mem.base)
					     : -1;
	int64_t at;

	if (is_in_frame(walk->prologue, from, &at))
		return prologue_load(walk->prologue, ABI_X86_64, at + byte);
	if (index < 0)
		return (struct origin){ 0 };

	const struct origin *bytes = walk->registers[index];

	if (bytes->kind == ORIGIN_REGISTER)
		walk->prologue->used |= 1ULL << bytes->base;
	if (from->type == X86_OP_REG)
		return bytes[byte];
	return origin_is_pointer(bytes)
		       ? (struct origin){ ORIGIN_MEMORY, bytes->base, from->mem.disp + byte }
		       : (struct origin){ 0 };
}

static void note_load(struct walk *walk, const cs_insn *insn)
{
	const cs_x86 *x86 = &insn->detail->x86;
	const cs_x86_op *from = &x86->operands[x86->op_count ? x86->op_count - 1 : 0];
	int index =
		x86->op_count > 1 && is_plain_memory(from) ? register_index(from->mem.base) : -1;

	if (index >= 0 && insn->id != X86_INS_LEA && origin_is_pointer(walk->registers[index]))
		walk->prologue->loaded[walk->registers[index]->base] |=
			byte_range(from->mem.disp, from->size);
}

static bool write_bytes(struct walk *walk, const cs_x86_op *to, const struct origin bytes[WIDEST])
{
	int index = to->type == X86_OP_REG ? register_index(to->reg) : -1;
	int64_t at;

	if (is_in_frame(walk->prologue, to, &at) && to->size <= WIDEST) {
		for (int i = 0; i < to->size; i++)
			prologue_store(walk->prologue, at + i, bytes[i]);
		return true;
	}
	if (index < 0 || index == SP || (index == FP && walk->prologue->has_fp))
		return false;
	/* A write of one or two bytes leaves the rest of a register as it was. */
	memcpy(walk->registers[index], bytes, (to->size < 4 ? to->size : WIDEST) * sizeof *bytes);
	return true;
}

/* Copies up to `most` bytes of `from`, leaving out its lowest `skipped`. The rest are unknown. */
static bool move(struct walk *walk, const cs_x86_op *to, const cs_x86_op *from, int skipped,
		 int most)
{
	struct origin bytes[WIDEST] = { 0 };

	for (int i = 0; i < MIN(most, MIN(to->size, from->size) - skipped); i++)
		bytes[i] = read_byte(walk, from, skipped + i);
	return write_bytes(walk, to, bytes);
}

/* How many bytes an instruction copies at most, or 0 if it is not a move. */
static int move_width(unsigned id)
{
	switch (id) {
	case X86_INS_MOVSS:
	case X86_INS_VMOVSS:
		return 4;
	case X86_INS_MOV:
	case X86_INS_MOVABS:
	case X86_INS_MOVZX:
	case X86_INS_MOVSX:
	case X86_INS_MOVSXD:
	case X86_INS_MOVSD:
	case X86_INS_VMOVSD:
	case X86_INS_MOVQ:
	case X86_INS_VMOVQ:
	case X86_INS_MOVLPS:
	case X86_INS_MOVLPD:
		return WORD;
	case X86_INS_MOVAPS:
	case X86_INS_VMOVAPS:
	case X86_INS_MOVUPS:
	case X86_INS_VMOVUPS:
		return WIDEST;
	default:
		return 0;
	}
}

static bool step(struct walk *walk, const cs_insn *insn)
{
	const cs_x86 *x86 = &insn->detail->x86;
	const cs_x86_op *to = &x86->operands[0], *from = &x86->operands[1];
	struct prologue *prologue = walk->prologue;

	note_load(walk, insn);
	/* A push saves a register or makes room, until the body pushes a callee's arguments. */
	if (insn->id == X86_INS_PUSH && to->size == WORD && !prologue->has_frame) {
		prologue->sp -= WORD;
		return true;
	}
	if (insn->id == X86_INS_NOP || insn->id == X86_INS_ENDBR64)
		return true;
	if (x86->op_count != 2)
		return false;
	if (insn->id == X86_INS_MOV && is_register(to, X86_REG_RBP) &&
	    is_register(from, X86_REG_RSP)) {
		prologue->fp = prologue->sp;
		prologue->has_fp = true;
		return true;
	}
	if (move_width(insn->id))
		return move(walk, to, from, 0, move_width(insn->id));
	if (insn->id == X86_INS_LEA) {
		read_byte(walk, from, 0); /* Its base is used. */
		return move(walk, to, from, 0, 0);
	}
	if (from->type != X86_OP_IMM)
		return false;
	if (insn->id == X86_INS_SUB && is_register(to, X86_REG_RSP) && !prologue->has_frame) {
		prologue->sp -= from->imm;
		return true;
	}
	/* A bool is masked before it is stored, and a value of an odd size is stored in parts. */
	if (insn->id == X86_INS_AND && from->imm == 1)
		return move(walk, to, to, 0, 1);
	return insn->id == X86_INS_SHR && from->imm > 0 && from->imm % 8 == 0 &&
	       from->imm / 8 < to->size && move(walk, to, to, (int)from->imm / 8, WORD);
}

/* False once it is no longer known what runs next, or where the stack pointer is. */
static bool note_uses(struct walk *walk, csh handle, const cs_insn *insn)
{
	const cs_x86 *x86 = &insn->detail->x86;
	cs_regs read, written;
	uint8_t read_count, written_count;

	if (insn->id == X86_INS_JMP || insn->id == X86_INS_INT3 || insn->id == X86_INS_UD2 ||
	    cs_insn_group(handle, insn, CS_GRP_CALL) || cs_insn_group(handle, insn, CS_GRP_RET) ||
	    cs_regs_access(handle, insn, read, &read_count, written, &written_count))
		return false;
	note_load(walk, insn);
	/*
	 * Instructions name registers whose contents do not matter to them, but not as the source.
	 */
	for (int i = 0; i < x86->op_count && insn->id != X86_INS_NOP; i++) {
		const cs_x86_op *operand = &x86->operands[i];

		if (operand->type == X86_OP_MEM ||
		    (operand->type == X86_OP_REG && i && i == x86->op_count - 1 &&
		     !is_register(operand - 1, operand->reg)))
			read_byte(walk, operand, 0);
	}
	for (int i = 0; i < written_count; i++) {
		int index = register_index(written[i]);

		if (index == SP || (index < 0 && written[i] != X86_REG_EFLAGS))
			return false;
		if (index >= 0)
			memset(walk->registers[index], 0, sizeof walk->registers[index]);
	}
	return true;
}

static void pass_in(struct walk *walk, unsigned index, unsigned base)
{
	for (int i = 0; i < WORD; i++)
		walk->registers[index][i] = (struct origin){ ORIGIN_REGISTER, base, i };
}

void prologue_read(struct prologue *prologue, struct image *image, uint64_t entry)
{
	struct walk walk = { .prologue = prologue };
	const uint8_t *code;
	size_t size = image_code_bytes(image, entry, MOST_CODE_BYTES, &code);
	csh handle;

	*prologue = (struct prologue){ 0 };
	if (image_abi(image) != ABI_X86_64 || cs_open(CS_ARCH_X86, CS_MODE_64, &handle))
		return;
	for (unsigned i = 0; i < PASSING_C_ARGUMENTS.integer_count; i++)
		pass_in(&walk, PASSING_C_ARGUMENTS.integers[i], PASSING_C_ARGUMENTS.integers[i]);
	for (unsigned i = 0; i < PASSING_C_ARGUMENTS.vector_count; i++)
		pass_in(&walk, GENERAL + i, BASE_VECTOR + i);
	cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);

	cs_insn *insn = cs_malloc(handle);
	bool is_decoded;

	do
		is_decoded = cs_disasm_iter(handle, &code, &size, &entry, insn);
	while (is_decoded && step(&walk, insn));
	while (is_decoded && note_uses(&walk, handle, insn))
		is_decoded = cs_disasm_iter(handle, &code, &size, &entry, insn);
	cs_free(insn, 1);
	cs_close(&handle);
}

/* The words that an operand covers, if the unwind table says that it is in the caller's stack. */
static uint64_t stack_words(struct image *image, const cs_insn *insn, const cs_x86_op *operand)
{
	enum abi abi = image_abi(image);
	int64_t word = abi_word_size(abi);
	int index = operand->type == X86_OP_MEM ? register_index(operand->mem.base) : -1;
	struct frame_rules rules;

	if ((index != SP && index != FP) || operand->mem.disp < 0 ||
	    !rules_from_cfi(ehframe_of(image)->cfi, abi, insn->address, &rules))
		return 0;

	bool is_from_cfa = rules.cfa.kind == RULE_REGISTER &&
			   rules.cfa.reg == (index == SP ? dwarf_sp(abi) : dwarf_fp(abi));
	int64_t at = operand->mem.disp - rules.cfa.offset + word;
	int64_t size = insn->id == X86_INS_LEA ? 1 : operand->size;

	rules_release(&rules);
	if (!is_from_cfa || at < word)
		return 0;
	return (uint64_t)byte_range(at / word, (at % word + size + word - 1) / word);
}

uint64_t prologue_stack_reads(struct image *image, const struct image_function *function)
{
	uint64_t address = function->address, read = 0, written = 0;
	const uint8_t *code;
	size_t size = image_code_bytes(image, address, MIN(function->size, MOST_BODY_BYTES), &code);
	csh handle;

	if (cs_open(CS_ARCH_X86, image_abi(image) == ABI_I386 ? CS_MODE_32 : CS_MODE_64, &handle))
		return 0;
	cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);

	cs_insn *insn = cs_malloc(handle);

	while (cs_disasm_iter(handle, &code, &size, &address, insn)) {
		const cs_x86 *x86 = &insn->detail->x86;

		for (int i = 0; i < x86->op_count; i++) {
			uint64_t words = stack_words(image, insn, &x86->operands[i]);

			if (!i && (move_width(insn->id) || insn->id == X86_INS_FSTP))
				written |= words;
			else
				read |= words & ~written;
		}
	}
	cs_free(insn, 1);
	cs_close(&handle);
	return read;
}
