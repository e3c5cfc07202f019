/* Registers come in the order of their numbers. `syscall` leaves its return address in %rcx. */
#include "capture/kernel/user_regs.h"

#include <asm/perf_regs.h>
#include <linux/perf_event.h>
#include <string.h>

#include "core/base/alloc.h"
#include "ring.h"

enum { REGS_LOW = PERF_REG_X86_IP + 1, REGS_HIGH = PERF_REG_X86_R15 - PERF_REG_X86_R8 + 1 };

const uint64_t user_regs_for_stacks = ((1 << REGS_LOW) - 1) | ((1 << REGS_HIGH) - 1)
								      << PERF_REG_X86_R8;
const uint64_t user_regs_for_agent =
	1 << PERF_REG_X86_CX | 1 << PERF_REG_X86_IP | 1 << PERF_REG_X86_R9;

bool user_regs_read(struct cursor *in, bool is_in_kernel, struct unwind_start *start)
{
	static const uint8_t by_dwarf[][8] = {
		[ABI_X86_64] = { PERF_REG_X86_AX, PERF_REG_X86_DX, PERF_REG_X86_CX, PERF_REG_X86_BX,
				 PERF_REG_X86_SI, PERF_REG_X86_DI, PERF_REG_X86_BP,
				 PERF_REG_X86_SP },
		[ABI_I386] = { PERF_REG_X86_AX, PERF_REG_X86_CX, PERF_REG_X86_DX, PERF_REG_X86_BX,
			       PERF_REG_X86_SP, PERF_REG_X86_BP, PERF_REG_X86_SI, PERF_REG_X86_DI },
	};
	uint64_t abi, regs[REGS_LOW + REGS_HIGH];

	if (!cursor_copy(in, &abi, sizeof abi) || abi == PERF_SAMPLE_REGS_ABI_NONE ||
	    !cursor_copy(in, regs, sizeof regs))
		return false;
	start->abi = abi == PERF_SAMPLE_REGS_ABI_32 ? ABI_I386 : ABI_X86_64;
	start->ip = regs[PERF_REG_X86_IP];
	start->after_syscall =
		is_in_kernel && start->abi == ABI_X86_64 && regs[PERF_REG_X86_CX] == start->ip;
	for (size_t i = 0; i < ARRAY_LENGTH(by_dwarf[0]); i++)
		start->regs[i] = regs[by_dwarf[start->abi][i]];
	memcpy(start->regs + ARRAY_LENGTH(by_dwarf[0]), regs + REGS_LOW, REGS_HIGH * sizeof *regs);
	return true;
}

/* The agent's own calls have a mark in %r9. */
bool user_regs_are_agents(struct cursor in)
{
	struct {
		uint64_t abi, cx, ip, r9;
	} regs;

	return cursor_copy(&in, &regs, sizeof regs) && regs.ip - AGENT_CODE < AGENT_CODE_SIZE &&
	       (regs.cx != regs.ip || regs.r9 == AGENT_CODE);
}
