/* perf numbers the general registers as DWARF does, and has the instruction pointer after them. */
#include "capture/kernel/user_regs.h"

#include <asm/perf_regs.h>
#include <linux/perf_event.h>

#include "capture/patch/agent.h"

const uint64_t user_regs_for_stacks = (UINT64_C(1) << (PERF_REG_ARM64_PC + 1)) - 1;
const uint64_t user_regs_for_agent = UINT64_C(1) << PERF_REG_ARM64_PC;

bool user_regs_read(struct cursor *in, bool is_in_kernel, struct unwind_start *start)
{
	uint64_t abi;

	(void)is_in_kernel;
	start->abi = ABI_AARCH64;
	return cursor_copy(in, &abi, sizeof abi) && abi == PERF_SAMPLE_REGS_ABI_64 &&
	       cursor_copy(in, start->regs, PERF_REG_ARM64_PC * sizeof start->regs[0]) &&
	       cursor_copy(in, &start->ip, sizeof start->ip);
}

bool user_regs_are_agents(struct cursor in)
{
	struct {
		uint64_t abi, ip;
	} regs;

	return cursor_copy(&in, &regs, sizeof regs) && agent_holds(regs.ip) &&
	       regs.ip != agent_address(agent_labels()->returned);
}
