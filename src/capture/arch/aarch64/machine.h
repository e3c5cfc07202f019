/* The constants and registers of aarch64. */
#ifndef STRATA_ARCH_AARCH64_MACHINE_H
#define STRATA_ARCH_AARCH64_MACHINE_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/user.h>

enum { INSN_SIZE_MAX = 4, SYSCALL_INSTRUCTION_SIZE = 4 };
#define TRAP_BYTES "\x20\x4f\x2b\xd4" /* brk #0x5a79, which no compiler emits. */
enum { TRAP_SIZE = 4 };
/* How far past it the thread stops, and how. */
enum { TRAP_ADVANCE = 0, TRAP_SI_CODE = TRAP_BRKPT };
enum { ZEROS_CAN_RUN = 0 };
enum { CALL_PUSHES = 0 };
enum { CALL_LIST_CODE_SIZE = 36 };
/* Of stubs from their code. One that is farther still works, but ends in a trap. */
enum { STUB_REACH = 127 << 20 };
enum { SIGNAL_RETURN_SIZE = 8 };
enum { JUMP_SIZE = 4 };
enum { RED_ZONE_SIZE = 0 };
enum { RESULT_REPLACES_ARGUMENT = 1 }; /* Of a system call. */
enum { FOREIGN_ELF_MACHINE = 40 };     /* Of programs that run here and can't be traced: EM_ARM. */
enum { THREAD_DESCRIPTOR_IS_BELOW = 1 }; /* libc's, from the thread pointer. */
enum { REG_SYSCALL_NUMBER = 8 };

/* The processor ignores a pointer's top byte. */
static inline uint64_t address_untagged(uint64_t address)
{
	return address << 8 >> 8;
}

/* A return address without its signature. xpaclri does nothing where none is ever signed. */
static inline uint64_t address_unsigned(uint64_t address)
{
	register uint64_t link __asm__("x30") = address;

	__asm__("hint #7" : "+r"(link));
	return link;
}

struct regs {
	struct user_regs_struct raw;
	int32_t syscall_number;
	bool is_aarch32;
};

static inline uint64_t regs_ip(const struct regs *regs)
{
	return regs->raw.pc;
}

static inline uint64_t regs_sp(const struct regs *regs)
{
	return regs->raw.sp;
}

static inline uint64_t regs_second_go_result(const struct regs *regs)
{
	return regs->raw.regs[1];
}

static inline void regs_set_ip(struct regs *regs, uint64_t ip)
{
	regs->raw.pc = ip;
}

static inline void regs_set_sp(struct regs *regs, uint64_t sp)
{
	regs->raw.sp = sp;
}

#endif
