/*
 * A stub is code of ours that runs the program's instructions at another address, to the same
 * effect. A call in it returns to the address that the original would have.
 *
 * Each of its instructions has a mark, which says where in the program a thread stands that is
 * stopped there. So a thread can be taken out of a stub at any moment.
 */
#ifndef STRATA_ARCH_STUB_H
#define STRATA_ARCH_STUB_H

#include "capture/arch/insn.h"
#include "core/base/alloc.h"
#include "core/base/buf.h"

struct mark {
	uint64_t address, original;
	uint8_t pushed; /* Bytes on the stack that the program has not pushed yet. */
	enum __attribute__((packed)) {
		MARK_BEFORE, /* Nothing at `original` has happened. */
		MARK_PASSED, /* Its probes have fired; its instruction has not run. */
	} stage;
};

struct stub {
	enum abi abi;
	uint64_t address;
	struct buf code;
	VEC(struct mark) marks;
	bool is_broken; /* Something could not be moved, or is out of reach. */
};

static inline uint64_t stub_end(const struct stub *stub)
{
	return stub->address + stub->code.size;
}

/* Adds one instruction. The mark's address is filled in. */
void stub_add(struct stub *stub, struct mark mark, const void *bytes, size_t size);

/* Adds the equivalent of `insn`, whose probes have fired. It may run on past the end. */
void stub_move(struct stub *stub, const struct insn *insn);

/*
 * Adds a jump back into the program. Where a machine's jumps are too short for that, it adds a
 * trap, at which the thread is taken out by its mark. Only such a trap has MARK_BEFORE.
 */
void stub_leave(struct stub *stub, uint64_t target);

void stub_free(struct stub *stub);

#endif
