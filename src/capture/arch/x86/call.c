/* What the registers and the stack say of a call on x86, which pushes its return address. */
#include "capture/arch/call.h"

#include <string.h>

static uint64_t word_read(struct memory_reader memory, uint64_t address, size_t size)
{
	uint64_t word = 0;

	return memory.read(memory.context, address, &word, size) ? word : 0;
}

struct linkage call_linkage(const struct regs *regs, uint64_t site, struct memory_reader memory)
{
	uint64_t sp = regs_sp(regs), words[2];

	/* With no red zone, a signal may have overwritten what the return left. */
	if (regs_abi(regs) == ABI_I386)
		return (struct linkage){
			word_read(memory, sp, sizeof(uint32_t)),
			word_read(memory, sp + 2 * sizeof(uint32_t), sizeof(uint32_t)), true
		};
	if (!memory.read(memory.context, sp - sizeof words[0], words, sizeof words))
		return (struct linkage){ .follows_return = true };
	return (struct linkage){ words[1], regs->raw.rsi, words[0] == site };
}

void call_registers(const struct regs *regs, uint64_t general[MOST_REGISTERS])
{
	regs_to_dwarf(regs, general);
	memset(general + GENERAL_SLOTS, 0, (MOST_REGISTERS - GENERAL_SLOTS) * sizeof *general);
}

/* Go's assembly code has it only in thread-local storage. */
uint64_t call_go_g(const struct regs *regs, pid_t tid, unsigned place, struct memory_reader memory)
{
	if (place == 0)
		return regs->raw.r14;
	return word_read(memory, regs_thread_pointer(regs, tid) - sizeof(uint64_t),
			 sizeof(uint64_t));
}

void call_leave_stub(struct regs *regs, const struct mark *mark, struct memory_reader memory)
{
	(void)memory;
	regs_set_ip(regs, mark->original);
	regs_set_sp(regs, regs_sp(regs) + mark->pushed);
}

const uint8_t call_list_code[CALL_LIST_CODE_SIZE] = {
	0x58,                   /* 1: pop %rax */
	0x48, 0x85, 0xc0,       /*    test %rax, %rax */
	0x78, 0x12,             /*    js 2f */
	0x5f, 0x5e, 0x5a,       /*    pop %rdi; pop %rsi; pop %rdx */
	0x41, 0x5a,             /*    pop %r10 */
	0x41, 0x58,             /*    pop %r8 */
	0x41, 0x59,             /*    pop %r9 */
	0x0f, 0x05,             /*    syscall */
	0x48, 0x89, 0x04, 0x24, /*    mov %rax, (%rsp) */
	0x58,                   /*    pop %rax */
	0xeb, 0xe8,             /*    jmp 1b */
	0xcc,                   /* 2: int3 */
};
