/* The searches that are the same on every machine. */
#include "capture/arch/scan.h"

bool scan_decode(const struct code_range *code, uint64_t address, struct insn *insn)
{
	size_t offset = address - code->address;

	return offset < code->size &&
	       insn_decode(insn, code->abi, address, code->bytes + offset, code->size - offset);
}

bool scan_jumps_to(const struct code_range *code, uint64_t target)
{
	bool is_in_step = true;
	struct insn insn;

	/* Past an instruction of unknown length, any byte may start the next. */
	for (uint64_t next = code->address; next - code->address < code->size;) {
		bool is_known = scan_decode(code, next, &insn);

		if (is_known && insn_is_direct_jump(&insn) && insn.target == target)
			return true;
		is_in_step &= is_known;
		next += is_in_step ? insn.size : TRAP_SIZE;
	}
	return false;
}

enum boundary scan_boundary(const struct code_range *code, uint64_t address)
{
	uint64_t next = code->address;
	struct insn insn;

	while (next < address && scan_decode(code, next, &insn))
		next = insn_end(&insn);
	return next == address ? BOUNDARY_YES : next > address ? BOUNDARY_NO : BOUNDARY_IN_DOUBT;
}
