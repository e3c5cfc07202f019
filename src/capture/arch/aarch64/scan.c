/*
 * Code names a slot in two steps: adrp puts its page in a register, and ldr adds the rest. A search
 * starts at the ldr, and looks back for the page and ahead for a branch through what was loaded.
 *
 * A branch counts only if nothing else can lead to it, so it must follow in the same straight run
 * of code. Any other use marks the slot as read, and its calls are then caught at the function.
 */
#include "capture/arch/scan.h"

#include <stdlib.h>
#include <string.h>

#include "capture/arch/aarch64/encoding.h"
#include "capture/arch/regs.h"
#include "core/base/map.h"
#include "registers.h"

enum {
	LAST_TEMPORARY = 18, /* Later registers outlive a call. */
	RUN_MAX = 16,        /* Instructions from a load to its branch. */
	EXCLUSIVE_RUN_MAX = 32,
	GO_PROLOGUE_MAX = 8,
	PAGE_SIZE_ADRP = 0x1000,
};

static uint32_t word_at(const struct code_range *code, uint64_t address)
{
	uint64_t offset = address - code->address;

	return offset < code->size && code->size - offset >= WORD_SIZE
		       ? word_of(code->bytes + offset)
		       : 0;
}

/* ldr xT, [xN, #offset] */
static bool is_pointer_load(uint32_t word)
{
	return (word & 0xffc00000) == 0xf9400000;
}

static uint64_t pointer_load_offset(uint32_t word)
{
	return field_of(word, 10, 12) * sizeof(uint64_t);
}

/* It errs toward yes: pairs, exclusives and write-back name what they write in other fields. */
static bool may_write(uint32_t word, unsigned reg)
{
	bool is_access = (word & 0x0a000000) == 0x08000000;
	bool is_plain_access = (word & 0x3b000000) == 0x39000000;

	return rd_of(word) == reg || (is_access && !is_plain_access &&
				      (rn_of(word) == reg || field_of(word, 10, 5) == reg ||
				       field_of(word, 16, 5) == reg));
}

static bool may_use(uint32_t word, unsigned reg)
{
	if (is_adr_or_adrp(word) || (word & 0x1f800000) == 0x12800000) /* movz and its kin */
		return rd_of(word) == reg;
	if ((word & 0x1c000000) == 0x10000000 || (word & 0x3b000000) == 0x39000000) /* Immediates */
		return rd_of(word) == reg || rn_of(word) == reg;
	return rd_of(word) == reg || rn_of(word) == reg || field_of(word, 16, 5) == reg ||
	       may_write(word, reg);
}

static bool is_straight(const struct insn *insn)
{
	return insn->kind == INSN_PLAIN || insn->kind == INSN_NOP;
}

/* The indirect branch that is the only use of what the instruction at `address` loads. */
static bool find_branch(const struct code_range *code, uint64_t address, struct insn *insn)
{
	unsigned reg = rd_of(word_at(code, address));

	for (size_t i = 1; i <= RUN_MAX && scan_decode(code, address + i * WORD_SIZE, insn); i++) {
		uint32_t word = word_of(insn->bytes);

		if (insn->kind == INSN_CALL_INDIRECT || insn->kind == INSN_JUMP_INDIRECT)
			return rn_of(word) == reg && reg <= LAST_TEMPORARY;
		if (!is_straight(insn) || may_use(word, reg))
			break;
	}
	return false;
}

/* The slot that the instruction at `address` loads, if the straight run before it tells; or 0. */
static uint64_t slot_loaded(const struct code_range *code, uint64_t address)
{
	uint32_t load = word_at(code, address);
	struct insn insn;

	if (load >> 24 == 0x58 && scan_decode(code, address, &insn)) /* -mcmodel=tiny */
		return insn.target;
	if (!is_pointer_load(load))
		return 0;
	for (size_t i = 1; i <= RUN_MAX && scan_decode(code, address - i * WORD_SIZE, &insn); i++) {
		uint32_t word = word_of(insn.bytes);

		/* The linker turns adrp into adr to avoid an erratum. */
		if (is_adr_or_adrp(word) && rd_of(word) == rn_of(load))
			return insn.target + pointer_load_offset(load);
		if (!is_straight(&insn) || may_write(word, rn_of(load)))
			break;
	}
	return 0;
}

struct search {
	const struct code_range *code;
	struct slot_scan *scan;
	struct map targets; /* Of direct jumps. */
	/* For each register, the pages of slots that it is ever given. */
	VEC(uint64_t) pages[MOST_REGISTERS];
};

static bool is_wanted(const struct search *search, uint64_t slot)
{
	return slot >= search->scan->first && slot <= search->scan->last &&
	       search->scan->is_slot(search->scan, slot);
}

static void note_page(struct search *search, unsigned reg, uint64_t page)
{
	if (page > search->scan->last ||
	    page + PAGE_SIZE_ADRP * sizeof(uint64_t) <= search->scan->first)
		return;
	VEC_FOR_EACH (known, &search->pages[reg])
		if (*known == page)
			return;
	VEC_PUSH(&search->pages[reg], page);
}

static void survey(struct search *search)
{
	struct insn insn;

	for (uint64_t at = search->code->address; scan_decode(search->code, at, &insn);
	     at += WORD_SIZE) {
		uint32_t word = word_of(insn.bytes);

		if (is_adr_or_adrp(word) && insn.target % PAGE_SIZE_ADRP == 0)
			note_page(search, rd_of(word), insn.target);
		else if (insn_is_direct_jump(&insn) && !search->scan->is_plt)
			map_put(&search->targets, insn.target, search);
	}
}

static bool is_entered(const struct search *search, uint64_t after, uint64_t last)
{
	for (uint64_t at = after + WORD_SIZE; at <= last; at += WORD_SIZE)
		if (map_get(&search->targets, at))
			return true;
	return false;
}

/* Where the run that ends in the load at `address` sets its base. */
static uint64_t run_start(const struct code_range *code, uint64_t address)
{
	uint32_t load = word_at(code, address);

	if (is_pointer_load(load))
		do
			address -= WORD_SIZE;
		while (rd_of(word_at(code, address)) != rn_of(load));
	return address;
}

static void search_load(struct search *search, uint64_t address, uint32_t load)
{
	struct slot_scan *scan = search->scan;
	uint64_t slot = slot_loaded(search->code, address);
	struct insn branch;

	if (slot && is_wanted(search, slot)) {
		bool is_branch =
			find_branch(search->code, address, &branch) &&
			!is_entered(search, run_start(search->code, address), branch.address);

		scan->found(scan, slot, is_branch ? &branch : NULL);
	} else if (!slot && is_pointer_load(load)) {
		/* The compiler has moved the adrp away, as out of a loop. */
		VEC_FOR_EACH (page, &search->pages[rn_of(load)])
			if (is_wanted(search, *page + pointer_load_offset(load)))
				scan->found(scan, *page + pointer_load_offset(load), NULL);
	}
}

void scan_slot_uses(const struct code_range *code, struct slot_scan *scan)
{
	struct search search = { .code = code, .scan = scan };

	survey(&search);
	for (uint64_t at = code->address; at - code->address < code->size; at += WORD_SIZE)
		search_load(&search, at, word_at(code, at));
	map_free(&search.targets);
	for (size_t reg = 0; reg < MOST_REGISTERS; reg++)
		free(search.pages[reg].items);
}

/*
 * A branch that was recognised has a site of its own, whose frame the function's site then finds.
 */
bool scan_call_was_indirect(const struct code_range *code, uint64_t return_address, uint64_t *slot)
{
	struct insn call;

	*slot = 0;
	return !scan_decode(code, return_address - WORD_SIZE, &call) || call.kind != INSN_CALL;
}

uint64_t scan_entry_body(const struct code_range *function)
{
	struct insn insn;
	bool has_pad = function->size > WORD_SIZE &&
		       scan_decode(function, function->address, &insn) &&
		       insn.kind == INSN_LANDING_PAD;

	return function->address + (has_pad ? WORD_SIZE : 0);
}

/* The check loads a guard from the g, and ends at its first b.ls. */
uint64_t scan_go_body(const struct code_range *function)
{
	uint32_t first = word_at(function, function->address);

	if (!is_pointer_load(first) || rn_of(first) != REG_GO_G)
		return function->address;
	for (size_t i = 1; i < GO_PROLOGUE_MAX; i++) {
		uint64_t address = function->address + i * WORD_SIZE;

		if ((word_at(function, address) & 0xff00001f) == 0x54000009)
			return address + WORD_SIZE;
	}
	return function->address;
}

static bool is_exclusive(uint32_t word, bool is_load)
{
	return (word & 0x3fc00000) == (is_load ? 0x08400000 : 0x08000000) &&
	       (word >> 31 || !field_of(word, 21, 1)); /* Else it is casp. */
}

/* mov x8, #139; svc #0 */
static bool is_signal_return(const struct code_range *code, uint64_t address)
{
	return word_at(code, address) == 0xd2801168 &&
	       word_at(code, address + WORD_SIZE) == 0xd4000001;
}

bool scan_is_signal_return(const struct code_range *code)
{
	return is_signal_return(code, code->address);
}

/* A trap clears the exclusive monitor, so the store would fail for ever. */
const char *scan_trap_obstacle(const struct code_range *code, uint64_t address)
{
	struct insn insn;

	if (is_signal_return(code, address) || is_signal_return(code, address - WORD_SIZE))
		return "it is in a signal trampoline, which unwinders know only by its bytes";
	for (size_t i = 1;
	     i <= EXCLUSIVE_RUN_MAX && scan_decode(code, address - i * WORD_SIZE, &insn); i++) {
		uint32_t word = word_of(insn.bytes);

		if (is_exclusive(word, true))
			return "it lies between an exclusive load and its store, which a trap "
			       "would make fail for ever";
		if (is_exclusive(word, false) || insn_is_call(&insn) || insn.kind == INSN_RETURN)
			break;
	}
	return NULL;
}

/* mrs x0, tpidr_el0; sub x0, x0, #OFFSET; ret */
bool scan_errno_offset(const struct code_range *function, uint64_t *offset)
{
	uint64_t start = scan_entry_body(function);
	uint32_t read = word_at(function, start), subtract = word_at(function, start + WORD_SIZE);

	if ((read & ~0x1fU) != 0xd53bd040 || (subtract & 0xffc0001f) != 0xd1000000 ||
	    rn_of(subtract) != rd_of(read) ||
	    word_at(function, start + 2 * (uint64_t)WORD_SIZE) != OP_RET)
		return false;
	*offset = -(uint64_t)field_of(subtract, 10, 12);
	return true;
}

bool scan_next_syscall(const struct code_range *code, uint64_t *address)
{
	for (; *address + WORD_SIZE <= code->address + code->size; *address += WORD_SIZE)
		if (memcmp(code->bytes + (*address - code->address),
			   abi_syscall_instruction(code->abi), WORD_SIZE) == 0)
			return true;
	return false;
}

/* It looks for a movz to x8 or w8. */
int scan_guess_syscall_number(const struct code_range *code, uint64_t address)
{
	enum { REACH = 8 * WORD_SIZE };
	size_t end = address - code->address;

	for (size_t back = WORD_SIZE; back <= end && back <= REACH; back += WORD_SIZE) {
		uint32_t word = word_of(code->bytes + end - back);

		if ((word & 0x7fe0001f) == 0x52800008)
			return (int)field_of(word, 5, 16);
	}
	return -1;
}
