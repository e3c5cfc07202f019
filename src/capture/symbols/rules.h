/* How to find a caller's registers from one instruction, in a form that is quick to apply. */
#ifndef STRATA_SYMBOLS_RULES_H
#define STRATA_SYMBOLS_RULES_H

#include <elfutils/libdw.h>

#include "capture/symbols/parts.h"
#include "registers.h"

static inline unsigned dwarf_register_count(enum abi abi)
{
	return abi_registers(abi)->count;
}

static inline unsigned dwarf_sp(enum abi abi)
{
	return abi_registers(abi)->sp;
}

static inline unsigned dwarf_fp(enum abi abi)
{
	return abi_registers(abi)->fp;
}

struct rule {
	enum {
		RULE_SAME,
		RULE_UNDEFINED,
		RULE_SAVED,    /* In memory, at the CFA plus `offset`. */
		RULE_REGISTER, /* The value of `reg` plus `offset`. */
		RULE_ADDRESS,  /* In memory, where `ops` say. */
		RULE_VALUE,    /* What `ops` compute. */
	} kind;
	unsigned reg;
	int64_t offset;
	Dwarf_Op *ops;
	size_t op_count;
};

struct frame_rules {
	struct rule cfa; /* The caller's stack pointer, unless that has a rule of its own. */
	struct rule ip;
	struct rule regs[MOST_REGISTERS];
	bool is_signal_frame; /* The caller was interrupted, so its ip follows no call. */
};

/* `cfi` may be NULL. If this succeeds, rules_release must follow. */
bool rules_from_cfi(Dwarf_CFI *cfi, enum abi abi, uint64_t address, struct frame_rules *rules);
void rules_release(struct frame_rules *rules);

/* From .eh_frame, Go's table or .debug_frame, or NULL. They are kept with the image. */
const struct frame_rules *rules_at(struct image *image, uint64_t address);

#endif
