/* Searches x86 code, in which the start of an instruction has to be found by decoding. */
#include "capture/arch/scan.h"

#include <stdlib.h>
#include <string.h>

#include "capture/arch/x86/length.h"
#include "core/base/alloc.h"

enum {
	SLOT_BRANCH_SIZE = 6,
	DIRECT_CALL_SIZE = 5,
	SYNC_DISTANCE = 32, /* Decoding from a wrong start falls into step within about this. */
	SYNC_TRIES = 16,
	GO_PROLOGUE_MAX = 32,
};

static int32_t offset_at(const uint8_t *bytes)
{
	int32_t offset;

	memcpy(&offset, bytes, sizeof offset);
	return offset;
}

/* Confirms that an indirect branch ends at `end`, and is not the tail of other instructions. */
static bool find_branch_ending(const struct code_range *code, uint64_t end, struct insn *insn)
{
	for (size_t back = SYNC_DISTANCE; back < SYNC_DISTANCE + SYNC_TRIES; back++) {
		uint64_t next = end - MIN(back, end - code->address);

		insn->size = 0;

		while (next < end && scan_decode(code, next, insn))
			next = insn_end(insn);
		if (next == end && insn->size >= SLOT_BRANCH_SIZE &&
		    (insn->kind == INSN_CALL_INDIRECT || insn->kind == INSN_JUMP_INDIRECT))
			return true;
	}
	return false;
}

/* The slot that the four bytes at `operand` would name, after that ModRM byte; or 0. */
static uint64_t slot_named(const struct code_range *code, size_t operand, uint64_t got)
{
	uint8_t form = code->bytes[operand - 1] & 0xc7;

	if (form != 0x05 && (form != 0x83 || code->abi != ABI_I386 || !got))
		return 0;

	int32_t offset = offset_at(code->bytes + operand);

	if (code->abi == ABI_X86_64)
		return code->address + operand + sizeof offset + offset;
	return (uint32_t)(offset + (form == 0x83 ? got : 0));
}

/* A PLT with retpolines starts each entry by loading the slot into %r11. That stands for a jump. */
static bool find_load_ending(const struct code_range *code, size_t operand, struct insn *insn)
{
	static const uint8_t load[] = { 0x4c, 0x8b, 0x1d };

	return operand >= sizeof load &&
	       memcmp(code->bytes + operand - sizeof load, load, sizeof load) == 0 &&
	       scan_decode(code, code->address + operand - sizeof load, insn);
}

void scan_slot_uses(const struct code_range *code, struct slot_scan *scan)
{
	for (size_t operand = 2; operand + sizeof(int32_t) <= code->size; operand++) {
		uint64_t slot = slot_named(code, operand, scan->got);
		struct insn insn;

		if (slot < scan->first || slot > scan->last || !scan->is_slot(scan, slot))
			continue;

		bool is_branch =
			code->bytes[operand - 2] == 0xff
				? find_branch_ending(
					  code, code->address + operand + sizeof(int32_t), &insn)
				: scan->is_plt && find_load_ending(code, operand, &insn);

		scan->found(scan, slot, is_branch ? &insn : NULL);
	}
}

/* A retpoline calls a place that stores a register over the return address, and returns. */
static bool is_retpoline_at(const struct code_range *code, size_t at)
{
	enum { STORE_AND_RETURN_SIZE = 4 };
	size_t prefix_size = code->abi == ABI_X86_64;

	if (at >= code->size || code->size - at < DIRECT_CALL_SIZE || code->bytes[at] != 0xe8)
		return false;
	at += DIRECT_CALL_SIZE + offset_at(code->bytes + at + 1);
	if (at >= code->size || code->size - at < prefix_size + STORE_AND_RETURN_SIZE)
		return false;

	const uint8_t *store = code->bytes + at + prefix_size;

	return store[0] == 0x89 && (store[1] & 0xc7) == 0x04 && store[2] == 0x24 &&
	       store[3] == 0xc3;
}

bool scan_call_was_indirect(const struct code_range *code, uint64_t return_address, uint64_t *slot)
{
	size_t end = return_address - code->address;

	*slot = 0;
	if (end < SLOT_BRANCH_SIZE || end > code->size)
		return true;

	int32_t offset = offset_at(code->bytes + end - sizeof offset);

	/* Bytes that only look like a direct call would name a place far away. */
	if (code->bytes[end - DIRECT_CALL_SIZE] == 0xe8 &&
	    (uint64_t)llabs(offset) <= 2 * code->size + UINT16_MAX)
		return is_retpoline_at(code, end + offset);
	if (code->bytes[end - SLOT_BRANCH_SIZE] == 0xff)
		*slot = slot_named(code, end - sizeof offset, 0);
	return true;
}

/* The check compares %rsp, or %r12 for a large frame, with a guard in the g at %r14. */
uint64_t scan_go_body(const struct code_range *function)
{
	const uint8_t *bytes = function->bytes;

	for (size_t at = 0; at < GO_PROLOGUE_MAX && at + 10 < function->size; at++) {
		if ((bytes[at] & 0xfb) != 0x49 || bytes[at + 1] != 0x3b || bytes[at + 2] != 0x66)
			continue;
		if (bytes[at + 4] == 0x76)
			return function->address + at + 6;
		if (bytes[at + 4] == 0x0f && bytes[at + 5] == 0x86)
			return function->address + at + 10;
	}
	return function->address;
}

bool scan_errno_offset(const struct code_range *function, uint64_t *offset)
{
	static const uint8_t add_to_ax[] = { 0x83, 0xc0 };
	const uint8_t *add = memmem(function->bytes, function->size, add_to_ax, sizeof add_to_ax);

	if (!add || add + 4 > function->bytes + function->size || add[3] != 0xc3)
		return false;
	*offset = add[2] - (add[2] & 0x80 ? 0x100 : 0);
	return true;
}

/* No kernel enforces endbr in programs, so a jump may replace it. */
uint64_t scan_entry_body(const struct code_range *function)
{
	return function->address;
}

const char *scan_trap_obstacle(const struct code_range *code, uint64_t address)
{
	(void)code;
	(void)address;
	return NULL;
}

/* Its trampolines have unwind tables. */
bool scan_is_signal_return(const struct code_range *code)
{
	(void)code;
	return false;
}

bool scan_next_syscall(const struct code_range *code, uint64_t *address)
{
	size_t offset = *address - code->address;
	const uint8_t *found =
		offset < code->size
			? opcode_search(code->bytes + offset, code->size - offset, OPCODE_SYSCALL)
			: NULL;

	if (found)
		*address = code->address + (found - code->bytes);
	return found;
}

/* It looks for a `mov` of the number to %eax or %rax, or for `xor %eax, %eax`. */
int scan_guess_syscall_number(const struct code_range *code, uint64_t address)
{
	enum { REACH = 24 };
	size_t end = address - code->address;

	for (size_t back = 2; back <= MIN(end, REACH); back++) {
		const uint8_t *at = code->bytes + end - back;

		if (at[0] == 0x31 && at[1] == 0xc0)
			return 0;
		if (back >= 5 && (at[0] == 0xb8 || at[0] == 0xc0) && !at[3] && !at[4])
			return at[1] | at[2] << 8;
	}
	return -1;
}
