/*
 * A system call's *lead-in* is the shortest straight run of instructions that ends with the call
 * and begins with an instruction that is as long as a jump, its *host*. A jump in place of the host
 * covers no other instruction, so it needs no trap and no jump island. On x86-64 the host is as a
 * rule the `mov` of the call's number. On aarch64 it is the call itself.
 */
#ifndef STRATA_ARCH_LEAD_IN_H
#define STRATA_ARCH_LEAD_IN_H

#include "capture/arch/scan.h"

enum { LEAD_IN_MAX = 12 };

struct lead_in {
	size_t count;
	struct insn run[LEAD_IN_MAX];
};

enum lead_in_result {
	LEAD_IN_NO_CALL, /* Going by the function's start, no system call begins at the address. */
	LEAD_IN_NONE,
	LEAD_IN_FOUND,
};

enum lead_in_result lead_in_find(const struct code_range *function, uint64_t address,
				 struct lead_in *lead_in);

#endif
