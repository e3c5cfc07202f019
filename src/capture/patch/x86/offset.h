/*
 * A five-byte jump may cover the start of later instructions, where a thread can arrive at any
 * time. So those bytes of its offset are not free: each must be a trap, or stay what it is. The
 * jump goes wherever such an offset leads, and a jump island there jumps on to the trampoline.
 */
#ifndef STRATA_PATCH_X86_OFFSET_H
#define STRATA_PATCH_X86_OFFSET_H

#include "capture/arch/stub.h"
#include "capture/ptrace/task.h"

enum { OFFSET_SIZE = JUMP_SIZE - 1 };

struct offset_rule {
	enum { BYTE_FREE, BYTE_TRAP, BYTE_KEPT } kinds[OFFSET_SIZE];
	uint8_t bytes[OFFSET_SIZE]; /* Those that are kept. */
	bool is_for_syscall;
};

/*
 * Finds room for the site's jump island, and fills in the rule's other bytes. Returns its address,
 * or 0.
 */
uint64_t island_place(struct task *task, uint64_t site, struct offset_rule *rule);

bool island_write(struct task *task, uint64_t address, uint64_t site, uint64_t trampoline);

#endif
