/*
 * An instruction's length follows from its encoding (length.c). capstone has to agree, and to know
 * the instruction, unless it is of a kind that capstone lacks many of or measures wrongly.
 */
#include "capture/arch/insn.h"

#include <capstone/capstone.h>
#include <string.h>

#include "capture/arch/x86/length.h"
#include "core/base/alloc.h"

enum { MODRM_FORM = 0xc7, MODRM_RELATIVE = 0x05 };

static cs_insn *capstone_decode(enum abi abi, const uint8_t *bytes, size_t size)
{
	static csh handles[ABI_COUNT];
	static cs_insn *results[ABI_COUNT];
	uint64_t address = 0;

	if (!results[abi]) {
		if (cs_open(CS_ARCH_X86, abi == ABI_I386 ? CS_MODE_32 : CS_MODE_64, &handles[abi]))
			return NULL;
		results[abi] = cs_malloc(handles[abi]);
	}
	return cs_disasm_iter(handles[abi], &bytes, &size, &address, results[abi]) ? results[abi]
										   : NULL;
}

static bool length_is_confirmed(enum abi abi, const struct length *length, const uint8_t *padded)
{
	const uint8_t *opcode = padded + length->opcode_at;

	/* capstone has ud1 too short, and does not know the shadow stack's hints. */
	if (length->is_vector ||
	    (opcode[0] == OPCODE_ESCAPE && (opcode[1] == 0xb9 || opcode[1] == 0x1e)))
		return true;

	const cs_insn *decoded = capstone_decode(abi, padded, INSN_SIZE_MAX);

	return decoded && decoded->size == length->size;
}

static enum insn_kind kind_of_indirect(const uint8_t *opcode)
{
	static const enum insn_kind by_extension[8] = {
		[2] = INSN_CALL_INDIRECT,
		[3] = INSN_UNMOVABLE,
		[4] = INSN_JUMP_INDIRECT,
		[5] = INSN_JUMP_INDIRECT,
	};

	return by_extension[opcode[1] >> 3 & 7];
}

static enum insn_kind kind_of(const struct insn *insn)
{
	const uint8_t *opcode = insn->bytes + insn->opcode_at;

	if (opcode[0] == OPCODE_ESCAPE) {
		if (opcode[1] == 0x05)
			return INSN_SYSCALL;
		return (opcode[1] & 0xf0) == 0x80 ? INSN_BRANCH
		       : opcode[1] == 0x1f        ? INSN_NOP
						  : INSN_PLAIN;
	}
	if ((opcode[0] & 0xf0) == 0x70)
		return INSN_BRANCH;
	if ((opcode[0] & 0xfc) == 0xe0)
		return INSN_SHORT_BRANCH;
	switch (opcode[0]) {
	case 0x90:
		return insn->size == 1 ? INSN_NOP : INSN_PLAIN;
	case 0xc2:
	case 0xc3:
		return INSN_RETURN;
	case 0xc7: /* xbegin names its fallback by an offset. */
		return opcode[1] == 0xf8 ? INSN_UNMOVABLE : INSN_PLAIN;
	case 0xe8:
		return INSN_CALL;
	case 0xe9:
	case 0xeb:
		return INSN_JUMP;
	case 0xff:
		return kind_of_indirect(opcode);
	default:
		return INSN_PLAIN;
	}
}

static void aim(struct insn *insn, size_t offset_at, size_t offset_size)
{
	int32_t offset = insn->bytes[offset_at] - (insn->bytes[offset_at] & 0x80 ? 0x100 : 0);

	if (offset_size == sizeof offset)
		memcpy(&offset, insn->bytes + offset_at, sizeof offset);
	else if (offset_size != 1)
		insn->kind = INSN_UNMOVABLE;
	insn->target = insn_end(insn) + offset;
	if (insn->abi == ABI_I386)
		insn->target = (uint32_t)insn->target;
}

bool insn_decode(struct insn *insn, enum abi abi, uint64_t address, const uint8_t *bytes,
		 size_t size)
{
	uint8_t padded[LENGTH_PADDED_SIZE] = { 0 };

	size = MIN(size, INSN_SIZE_MAX);
	memcpy(padded, bytes, size);

	const struct length length = length_measure(abi, padded);
	size_t modrm_at = length.modrm_at;

	*insn = (struct insn){ .address = address, .abi = abi, .opcode_at = length.opcode_at };
	if (!length.size || length.size > size || !length_is_confirmed(abi, &length, padded))
		return false;
	insn->size = length.size;
	memcpy(insn->bytes, bytes, insn->size);
	insn->kind = kind_of(insn);
	if (insn_is_direct_jump(insn) || insn->kind == INSN_CALL) {
		size_t offset_at = insn->opcode_at + 1 + (padded[insn->opcode_at] == OPCODE_ESCAPE);

		aim(insn, offset_at, insn->size - offset_at);
	} else if (abi == ABI_X86_64 && modrm_at &&
		   (padded[modrm_at] & MODRM_FORM) == MODRM_RELATIVE) {
		insn->offset_at = modrm_at + 1;
		aim(insn, insn->offset_at, sizeof(int32_t));
	}
	return true;
}

size_t insn_measure(enum abi abi, const uint8_t *bytes, size_t size)
{
	uint8_t padded[LENGTH_PADDED_SIZE] = { 0 };

	if (size < sizeof padded)
		bytes = memcpy(padded, bytes, size);
	return length_measure(abi, bytes).size;
}

bool insn_halts(const struct insn *insn)
{
	enum { OPCODE_HLT = 0xf4, OPCODE_UD2 = 0x0b };
	const uint8_t *opcode = insn->bytes + insn->opcode_at;

	return *opcode == OPCODE_HLT || *opcode == TRAP_BYTE ||
	       (opcode[0] == OPCODE_ESCAPE && opcode[1] == OPCODE_UD2);
}

/* glibc skips a lock prefix while the process has one thread. */
bool insn_may_be_entered_late(const struct insn *insn)
{
	enum { PREFIX_LOCK = 0xf0 };

	return insn->bytes[0] == PREFIX_LOCK;
}

bool insn_is_trap(const uint8_t *bytes)
{
	return *bytes == TRAP_BYTE;
}
