/* The constants and registers of x86-64, which also runs i386 programs. */
#ifndef STRATA_ARCH_X86_MACHINE_H
#define STRATA_ARCH_X86_MACHINE_H

#include <signal.h>
#include <stdint.h>
#include <sys/user.h>

#include "registers.h"

enum { INSN_SIZE_MAX = 15, SYSCALL_INSTRUCTION_SIZE = 2 };
#define TRAP_BYTES "\xcc"
enum { TRAP_BYTE = 0xcc, TRAP_SIZE = 1 };
/* How far past it the thread stops, and how. */
enum { TRAP_ADVANCE = 1, TRAP_SI_CODE = SI_KERNEL };
enum { ZEROS_CAN_RUN = 1 }; /* They are an instruction, which writes to memory. */
enum { CALL_PUSHES = 1 };
enum { CALL_LIST_CODE_SIZE = 25 };
/*
 * Of stubs from their code. What is left of a 32-bit offset must reach from the code to its data.
 */
enum { STUB_REACH = 1 << 30 };
enum { SIGNAL_RETURN_SIZE = 0 };
enum { ILLEGAL_BYTE = 0x61 }; /* In x86-64 code it traps too, with SIGILL. */
enum { JUMP_SIZE = 5, JUMP_BYTE = 0xe9 };
enum { RED_ZONE_SIZE = 128 };            /* Below the stack pointer, yet in use. */
enum { RESULT_REPLACES_ARGUMENT = 0 };   /* Of a system call. */
enum { FOREIGN_ELF_MACHINE = 0 };        /* Of programs that run here and can't be traced: none. */
enum { THREAD_DESCRIPTOR_IS_BELOW = 0 }; /* libc's, from the thread pointer. */

static inline uint64_t address_untagged(uint64_t address)
{
	return address;
}

/* A return address without its signature. */
static inline uint64_t address_unsigned(uint64_t address)
{
	return address;
}

struct regs {
	struct user_regs_struct raw;
};

static inline uint64_t regs_ip(const struct regs *regs)
{
	return regs->raw.rip;
}

static inline uint64_t regs_sp(const struct regs *regs)
{
	return regs->raw.rsp;
}

static inline uint64_t regs_second_go_result(const struct regs *regs)
{
	return regs->raw.rbx;
}

static inline void regs_set_ip(struct regs *regs, uint64_t ip)
{
	regs->raw.rip = ip;
}

static inline void regs_set_sp(struct regs *regs, uint64_t sp)
{
	regs->raw.rsp = sp;
}

/* The general registers by DWARF number. */
void regs_to_dwarf(const struct regs *regs, uint64_t dwarf[GENERAL_SLOTS]);
void regs_from_dwarf(struct regs *regs, const uint64_t dwarf[GENERAL_SLOTS]); /* x86-64 */

#endif
