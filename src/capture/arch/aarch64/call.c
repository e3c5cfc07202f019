/* What the registers say of a call on aarch64, where the return address is in x30. */
#include "capture/arch/call.h"

#include <string.h>

#include "capture/arch/aarch64/encoding.h"

enum { BRANCH_TYPE = 3 << 10 }; /* While it is set, only a landing pad may come next. */

/* A return leaves its target in the register that it went through, which is nearly always x30. */
struct linkage call_linkage(const struct regs *regs, uint64_t site, struct memory_reader memory)
{
	struct linkage linkage = { address_unsigned(regs->raw.regs[REG_LINK]), regs->raw.regs[1],
				   false };

	(void)memory;
	for (size_t i = 0; i <= REG_LINK; i++)
		linkage.follows_return |= address_unsigned(regs->raw.regs[i]) == site;
	return linkage;
}

void call_registers(const struct regs *regs, uint64_t general[MOST_REGISTERS])
{
	memcpy(general, regs->raw.regs, sizeof regs->raw.regs);
	general[REG_SP] = regs_sp(regs);
}

uint64_t call_go_g(const struct regs *regs, pid_t tid, unsigned place, struct memory_reader memory)
{
	(void)tid;
	(void)memory;
	return place == 0 ? regs->raw.regs[REG_GO_G] : 0;
}

void call_leave_stub(struct regs *regs, const struct mark *mark, struct memory_reader memory)
{
	uint64_t spilled[2];

	if (mark->pushed && memory.read(memory.context, regs_sp(regs), spilled, sizeof spilled)) {
		regs->raw.regs[REG_SCRATCH] = spilled[0];
		regs->raw.regs[REG_LINK] = spilled[1];
	}
	regs->raw.pstate &= ~(uint64_t)BRANCH_TYPE;
	regs_set_ip(regs, mark->original);
	regs_set_sp(regs, regs_sp(regs) + mark->pushed);
}

const uint8_t call_list_code[CALL_LIST_CODE_SIZE] = {
	0xe8, 0x03, 0xc1, 0xa8, /* 1: ldp x8, x0, [sp], #16 */
	0xe8, 0x00, 0xf8, 0xb7, /*    tbnz x8, #63, 2f */
	0xe1, 0x0b, 0xc1, 0xa8, /*    ldp x1, x2, [sp], #16 */
	0xe3, 0x13, 0xc1, 0xa8, /*    ldp x3, x4, [sp], #16 */
	0xe5, 0x07, 0x41, 0xf8, /*    ldr x5, [sp], #16 */
	0x01, 0x00, 0x00, 0xd4, /*    svc #0 */
	0xe0, 0x83, 0x1f, 0xf8, /*    stur x0, [sp, #-8] */
	0xf9, 0xff, 0xff, 0x17, /*    b 1b */
	0x20, 0x4f, 0x2b, 0xd4, /* 2: brk #0x5a79 */
};
