/* x86-64's answers to capture/agent/native.h. */
#ifndef STRATA_AGENT_X86_ANSWERS_H
#define STRATA_AGENT_X86_ANSWERS_H

#include <asm/unistd.h>

#include "capture/agent/x86/layout.h"

enum { AX, DX, CX, BX, SI, DI, BP, SP, R8, R9, R10, R14 = 14 };

enum { SYSCALL_NUMBER = AX };
enum {
	SYSCALL_0 = DI,
	SYSCALL_1 = SI,
	SYSCALL_2 = DX,
	SYSCALL_3 = R10,
	SYSCALL_4 = R8,
	SYSCALL_5 = R9
};
enum { RESULT_0 = AX, RESULT_1 = DX, GO_RESULT_1 = BX, GO_G = R14 };

#define VECTOR_READ(number) __asm__("movq %%xmm" #number ", %0" : "=r"(vectors[number]))

static inline uint64_t ticks_read(void)
{
	return __builtin_ia32_rdtsc();
}

static inline void processor_pause(void)
{
	__builtin_ia32_pause();
}

static inline void prefetch_to_write(const void *address)
{
	__asm__("prefetchw (%0)" : : "r"(address));
}

static inline uint64_t thread_word(int64_t offset)
{
	uint64_t word;

	__asm__("mov %%fs:(%1), %0" : "=r"(word) : "r"(offset));
	return word;
}

/* The mark tells the kernel events of these calls from those of the program's. */
static inline long own_syscall4(long number, uint64_t first, const void *second, uint64_t third,
				uint64_t fourth)
{
	register uint64_t r10 __asm__("r10") = fourth;
	register uint64_t mark __asm__("r9") = AGENT_CODE;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(mark)
			 : "rcx", "r11", "memory");
	return number;
}

static inline long own_syscall(long number, uint64_t first, const void *second, uint64_t third)
{
	return own_syscall4(number, first, second, third, 0);
}

static inline long own_readlink(const char *link, uint8_t *into, size_t size)
{
	return own_syscall(__NR_readlink, (uintptr_t)link, into, size);
}

static inline uint64_t way_back(const struct hook *hook)
{
	return hook->resume;
}

static inline uint64_t way_past_syscall(const struct hook *hook)
{
	enum { SYSCALL_SIZE = 2 };

	return hook->resume + SYSCALL_SIZE;
}

/* A signal's handler would overrun the agent's stack, so entry.S undoes on the thread's own. */
static inline uint64_t way_orphaned(struct thread_state *thread, uint64_t next)
{
	extern const char agent_orphaned[] __attribute__((visibility("hidden")));

	thread->progress.result = next;
	return (uintptr_t)agent_orphaned;
}

static inline bool is_trap_at(uint64_t address)
{
	enum { TRAP_BYTE = 0xcc };

	return *(const uint8_t *)pointer_to(address) == TRAP_BYTE;
}

/* The jump may lead there by way of a jump island. */
static inline uint32_t hook_index_at(uint64_t address)
{
	enum { JUMP_BYTE = 0xe9, JUMP_SIZE = 5, JUMPS_MAX = 2 };

	for (int jumps = 0; jumps < JUMPS_MAX; jumps++) {
		if (*(const uint8_t *)pointer_to(address) != JUMP_BYTE)
			break;
		address += JUMP_SIZE + (int64_t)(int32_t)(word_at(address) >> 8);
		if (word_at(address) == HOOK_CODE_START)
			return word_at(address + HOOK_INDEX_AT) % HOOKS_MAX;
	}
	return 0;
}

static inline uint64_t return_address_of(const uint64_t *regs)
{
	return word_at(regs[SP]);
}

static inline bool return_is_seen(const uint64_t *regs, const struct hook *hook)
{
	return word_at(regs[SP] - sizeof(uint64_t)) == hook->address;
}

/* The slot is dead. */
static inline void return_forget(const uint64_t *regs)
{
	*(uint64_t *)pointer_to(regs[SP] - sizeof(uint64_t)) = 0;
}

static inline uint64_t go_other_g(void)
{
	return thread_word(-8);
}

#endif
