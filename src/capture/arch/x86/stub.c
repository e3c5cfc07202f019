/* Rewrites an x86 instruction so that it has the same effect at another address. */
#include "capture/arch/stub.h"

enum { MODRM_EXTENSION = 0x38, EXTENSION_JUMP = 4 << 3, MODRM_MODE = 0xc0, MODE_OFFSET32 = 0x80 };

/* Points four bytes of the last instruction at `target`. In 32 bits, everything is in reach. */
static void aim_last(struct stub *stub, size_t from_end, uint64_t target)
{
	int64_t distance = (int64_t)(target - stub_end(stub));
	int32_t offset = (int32_t)distance;

	stub->is_broken |= offset != distance && stub->abi != ABI_I386;
	memcpy(stub->code.bytes + stub->code.size - from_end, &offset, sizeof offset);
}

/* An instruction that ends in a four-byte offset to `target`, given the bytes before that. */
static void stub_add_relative(struct stub *stub, struct mark mark, const void *bytes, size_t size,
			      uint64_t target)
{
	stub_add(stub, mark, bytes, size);
	buf_repeat(&stub->code, 0, sizeof(int32_t));
	aim_last(stub, sizeof(int32_t), target);
}

static void add_jump(struct stub *stub, struct mark mark, uint64_t target)
{
	stub_add_relative(stub, mark, &(uint8_t){ JUMP_BYTE }, 1, target);
}

void stub_leave(struct stub *stub, uint64_t target)
{
	add_jump(stub, (struct mark){ .original = target }, target);
}

static void add_copy(struct stub *stub, struct mark mark, const struct insn *insn)
{
	stub_add(stub, mark, insn->bytes, insn->size);
	if (insn->offset_at)
		aim_last(stub, insn->size - insn->offset_at, insn->target);
}

/* A call's operand is worked out before its push, and the jump's after. */
static bool operand_skip_push(struct insn *jump)
{
	uint8_t *modrm = jump->bytes + jump->opcode_at + 1;
	bool has_high_base = jump->abi == ABI_X86_64 && jump->opcode_at > 0 &&
			     (jump->bytes[jump->opcode_at - 1] & 0xf1) == 0x41;
	unsigned mode = *modrm >> 6;
	int32_t offset = 0;

	if (mode == 3 || (*modrm & 7) != 4 || (modrm[1] & 7) != 4 || has_high_base)
		return true;
	if (mode == 2)
		memcpy(&offset, modrm + 2, sizeof offset);
	else if (mode == 1)
		offset = modrm[2] - (modrm[2] & 0x80 ? 0x100 : 0);
	jump->size = jump->opcode_at + 3 + sizeof offset;
	if (offset < 0 || jump->size > INSN_SIZE_MAX)
		return false;
	offset += (int32_t)abi_word_size(jump->abi);
	*modrm = (*modrm & ~MODRM_MODE) | MODE_OFFSET32;
	memcpy(modrm + 2, &offset, sizeof offset);
	return true;
}

static void add_push(struct stub *stub, struct mark mark, uint64_t value)
{
	uint8_t push[] = { 0x68, 0, 0, 0, 0 }, set_high[] = { 0xc7, 0x44, 0x24, 4, 0, 0, 0, 0 };

	memcpy(push + 1, &value, sizeof(uint32_t));
	stub_add(stub, mark, push, sizeof push);
	if (stub->abi == ABI_I386 || value <= INT32_MAX)
		return;
	memcpy(set_high + 4, (const uint8_t *)&value + 4, sizeof(uint32_t));
	mark.pushed = sizeof value;
	stub_add(stub, mark, set_high, sizeof set_high);
}

static void move_call(struct stub *stub, struct mark mark, const struct insn *call)
{
	struct insn jump = *call;
	uint8_t *modrm = &jump.bytes[jump.opcode_at + 1];

	add_push(stub, mark, insn_end(call));
	mark.pushed = abi_word_size(stub->abi);
	if (call->kind == INSN_CALL) {
		add_jump(stub, mark, call->target);
		return;
	}
	*modrm = (*modrm & ~MODRM_EXTENSION) | EXTENSION_JUMP;
	if (operand_skip_push(&jump))
		add_copy(stub, mark, &jump);
	else
		stub->is_broken = true;
}

static void move_branch(struct stub *stub, struct mark mark, const struct insn *insn)
{
	const uint8_t *opcode = insn->bytes + insn->opcode_at;
	uint8_t condition = (opcode[0] == 0x0f ? opcode[1] : opcode[0]) & 0xf;

	stub_add_relative(stub, mark, (uint8_t[]){ 0x0f, 0x80 | condition }, 2, insn->target);
}

/*
 * This branch has no long form. When it is taken, it lands on a long jump to its target. When it is
 * not, it falls into a short jump over that long one.
 */
static void move_short_branch(struct stub *stub, struct mark mark, const struct insn *insn)
{
	struct insn moved = *insn;

	moved.bytes[moved.size - 1] = 2;
	stub_add(stub, mark, moved.bytes, moved.size);
	stub_add(stub, (struct mark){ .original = insn_end(insn) }, (uint8_t[]){ 0xeb, JUMP_SIZE },
		 2);
	stub_leave(stub, insn->target);
}

void stub_move(struct stub *stub, const struct insn *insn)
{
	struct mark mark = { .original = insn->address, .stage = MARK_PASSED };

	if (insn->kind == INSN_UNMOVABLE)
		stub->is_broken = true;
	else if (insn_is_call(insn))
		move_call(stub, mark, insn);
	else if (insn->kind == INSN_JUMP)
		add_jump(stub, mark, insn->target);
	else if (insn->kind == INSN_BRANCH)
		move_branch(stub, mark, insn);
	else if (insn->kind == INSN_SHORT_BRANCH)
		move_short_branch(stub, mark, insn);
	else
		add_copy(stub, mark, insn);
}
