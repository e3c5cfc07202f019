/* aarch64's answers to capture/agent/native.h. */
#ifndef STRATA_AGENT_AARCH64_ANSWERS_H
#define STRATA_AGENT_AARCH64_ANSWERS_H

#include <asm/unistd.h>

#include "capture/agent/aarch64/layout.h"

enum { SYSCALL_0, SYSCALL_1, SYSCALL_2, SYSCALL_3, SYSCALL_4, SYSCALL_5, SYSCALL_NUMBER = 8 };
enum { RESULT_0, RESULT_1, GO_RESULT_1 = RESULT_1, GO_G = 28, LINK = 30 };

#define VECTOR_READ(number) __asm__("fmov %0, d" #number : "=r"(vectors[number]))

/* Without the barrier, the counter could be read ahead of what led to the call. */
static inline uint64_t ticks_read(void)
{
	uint64_t ticks;

	__asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}

static inline void processor_pause(void)
{
	__asm__ volatile("isb");
}

static inline void prefetch_to_write(const void *address)
{
	__builtin_prefetch(address, 1);
}

static inline uint64_t thread_word(int64_t offset)
{
	return word_at((uintptr_t)__builtin_thread_pointer() + offset);
}

static inline long syscall_make(long number, uint64_t first, const void *second, uint64_t third,
				uint64_t fourth)
{
	register uint64_t x0 __asm__("x0") = first, x1 __asm__("x1") = (uintptr_t)second;
	register uint64_t x2 __asm__("x2") = third, x3 __asm__("x3") = fourth;
	register uint64_t x8 __asm__("x8") = number;

	__asm__ volatile("svc #0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x3), "r"(x8) : "memory");
	return (long)x0;
}

static inline long own_syscall(long number, uint64_t first, const void *second, uint64_t third)
{
	return syscall_make(number, first, second, third, 0);
}

static inline long own_syscall4(long number, uint64_t first, const void *second, uint64_t third,
				uint64_t fourth)
{
	return syscall_make(number, first, second, third, fourth);
}

/* The link's path is absolute, so the folder does not count. */
static inline long own_readlink(const char *link, uint8_t *into, size_t size)
{
	return syscall_make(__NR_readlinkat, 0, link, (uintptr_t)into, size);
}

static inline uint64_t way_back(const struct hook *hook)
{
	return hook->resume - HOOK_CODE_SIZE + HOOK_BACK;
}

static inline uint64_t way_past_syscall(const struct hook *hook)
{
	return hook->resume - HOOK_CODE_SIZE + HOOK_PAST_SYSCALL;
}

/* This machine has no dispatch, and so no lifeline and nothing to undo. */
static inline uint64_t way_orphaned(struct thread_state *thread, uint64_t next)
{
	(void)thread;
	return next;
}

static inline uint32_t instruction_at(uint64_t address)
{
	return *(const uint32_t *)pointer_to(address);
}

static inline bool is_trap_at(uint64_t address)
{
	return instruction_at(address) == OUR_TRAP;
}

static inline uint32_t hook_index_at(uint64_t address)
{
	enum { OPCODE_B = 5 };
	uint32_t jump = instruction_at(address);
	uint64_t target = address + (int64_t)((int32_t)(jump << 6) >> 4);

	if (jump >> 26 != OPCODE_B || instruction_at(target) != HOOK_CODE_START)
		return 0;
	return (instruction_at(target + 4) >> 5) % HOOKS_MAX;
}

/* xpaclri takes a signature off, and does nothing on a processor that has none. */
static inline uint64_t return_address_of(const uint64_t *regs)
{
	register uint64_t link __asm__("x30") = regs[LINK];

	__asm__("hint #7" : "+r"(link));
	return link;
}

/* A return may go through any register, but so may the branch that enters a function. */
static inline bool return_is_seen(const uint64_t *regs, const struct hook *hook)
{
	if (return_address_of(regs) == hook->address)
		return true;
	for (int i = 0; !(hook->flags & HOOK_FUNCTION) && i < LINK; i++)
		if (regs[i] == hook->address)
			return true;
	return false;
}

/* The registers are the program's to change. The tracer knows that the call has ended. */
static inline void return_forget(const uint64_t *regs)
{
	(void)regs;
}

static inline uint64_t go_other_g(void)
{
	return 0;
}

#endif
