#include "capture/arch/lead_in.h"

#include <string.h>

enum { SMALLEST_PAGE = 4096 };

/* Fills `starts` with the addresses of the instructions up to `address`, the latest first. */
static size_t starts_up_to(const struct code_range *function, uint64_t address,
			   uint64_t starts[LEAD_IN_MAX])
{
	uint64_t latest[LEAD_IN_MAX], at = function->address;
	size_t count = 0;

	for (;;) {
		size_t offset = at - function->address;

		latest[count++ % LEAD_IN_MAX] = at;
		if (at >= address || offset >= function->size)
			break;

		size_t size = insn_measure(function->abi, function->bytes + offset,
					   function->size - offset);

		if (!size)
			return 0;
		at += size;
	}
	if (at != address)
		return 0;
	for (size_t i = 0; i < count && i < LEAD_IN_MAX; i++)
		starts[i] = latest[(count - 1 - i) % LEAD_IN_MAX];
	return count < LEAD_IN_MAX ? count : LEAD_IN_MAX;
}

static bool can_precede(const struct insn *insn)
{
	return insn_falls_through(insn) && !insn_halts(insn) && insn->kind != INSN_UNMOVABLE &&
	       insn->kind != INSN_SYSCALL;
}

/* A jump that lies within one page is written whole or not at all. */
static bool can_host(const struct insn *insn)
{
	return insn->size >= JUMP_SIZE && !insn_may_be_entered_late(insn) &&
	       insn->address % SMALLEST_PAGE <= SMALLEST_PAGE - JUMP_SIZE;
}

enum lead_in_result lead_in_find(const struct code_range *function, uint64_t address,
				 struct lead_in *lead_in)
{
	uint64_t starts[LEAD_IN_MAX];
	size_t known = starts_up_to(function, address, starts), count = 1;
	struct insn *first = &lead_in->run[LEAD_IN_MAX - 1];

	if (!known || !scan_decode(function, address, first) || first->kind != INSN_SYSCALL ||
	    first->size != SYSCALL_INSTRUCTION_SIZE)
		return LEAD_IN_NO_CALL;
	for (; !can_host(first); count++)
		if (count == known || !scan_decode(function, starts[count], --first) ||
		    !can_precede(first))
			return LEAD_IN_NONE;
	memmove(lead_in->run, first, count * sizeof *first);
	lead_in->count = count;
	return LEAD_IN_FOUND;
}
