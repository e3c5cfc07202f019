/*
 * A thread that is stopped at a function's first instruction, or where a function has returned to.
 *
 * At an entry the return address is on top of the stack if the machine's calls push it
 * (CALL_PUSHES), and else in the link register, where it may be signed.
 */
#ifndef STRATA_ARCH_CALL_H
#define STRATA_ARCH_CALL_H

#include "capture/arch/regs.h"
#include "capture/arch/stub.h"
#include "registers.h"

/* Reads the thread's memory. False unless all of it came. */
struct memory_reader {
	bool (*read)(void *context, uint64_t address, void *into, size_t size);
	void *context;
};

/* What a stop would mean if it were an entry, and if it were a return. */
struct linkage {
	uint64_t return_address, second_argument;
	bool follows_return; /* A return to here would have left the thread like this. */
};

struct linkage call_linkage(const struct regs *regs, uint64_t site, struct memory_reader memory);

/* The general registers by DWARF number. Those that the ABI lacks are 0. */
void call_registers(const struct regs *regs, uint64_t general[MOST_REGISTERS]);

/* The places where Go code may keep its g, the likelier first. */
enum { GO_G_PLACES = 2 };
uint64_t call_go_g(const struct regs *regs, pid_t tid, unsigned place, struct memory_reader memory);

/* Puts a thread that is at that mark of a stub where it stands in the program. */
void call_leave_stub(struct regs *regs, const struct mark *mark, struct memory_reader memory);

/*
 * Code that makes the system calls which are listed at the stack pointer, and ends in a trap. Each
 * has eight words: its number, its arguments and room for its result. A negative number ends them.
 */
extern const uint8_t call_list_code[CALL_LIST_CODE_SIZE];

#endif
