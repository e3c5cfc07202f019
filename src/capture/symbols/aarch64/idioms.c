/* Unwinds aarch64 code that has no tables, by the frames that compilers usually build. */
#include "capture/symbols/idioms.h"

#include "capture/arch/aarch64/encoding.h"
#include "capture/arch/scan.h"

enum {
	REG_FRAME = 29,
	RECORD_SIZE = 16, /* x29 and x30. */
	RECORD_FRAME_MAX = 512,
	PROLOGUE_MAX = 8,
	LEAF_SIZE_MAX = 4096,
	CONTROL_BLOCK_SIZE = 16,
	/*
	 * In the kernel's signal frame: x0 to x30, sp and pc, after a siginfo and a context's head.
	 */
	SIGNAL_FRAME_REGISTERS = 312,
};

#define OP_SET_FRAME 0x910003fdU /* mov x29, sp */

static const struct rule IN_LINK = { .kind = RULE_REGISTER, .reg = REG_LINK };

static struct rule saved_at(int64_t offset)
{
	return (struct rule){ .kind = RULE_SAVED, .offset = offset };
}

static struct rule register_plus(unsigned reg, int64_t offset)
{
	return (struct rule){ .kind = RULE_REGISTER, .reg = reg, .offset = offset };
}

static uint32_t word_in(struct image *image, uint64_t address)
{
	return uint_at(elffile_at(image->file, address, WORD_SIZE), 0, WORD_SIZE);
}

const struct frame_rules *idiom_just_called(enum abi abi)
{
	static struct frame_rules rules;

	(void)abi;
	rules.cfa = register_plus(REG_SP, 0);
	rules.ip = IN_LINK;
	return &rules;
}

/* For a frame of `size` bytes with its record at the bottom. */
static const struct frame_rules *by_record(int64_t size)
{
	static struct frame_rules by_size[RECORD_FRAME_MAX / RECORD_SIZE + 1];
	struct frame_rules *rules = &by_size[size / RECORD_SIZE];

	rules->cfa = register_plus(REG_FRAME, size);
	rules->regs[REG_FRAME] = saved_at(-size);
	rules->ip = saved_at((int64_t)sizeof(uint64_t) - size);
	return rules;
}

const struct frame_rules *idiom_frame_chain(enum abi abi)
{
	(void)abi;
	return by_record(RECORD_SIZE);
}

/* stp x29, x30, [sp, #-SIZE]! and then mov x29, sp. Any other prologue hides the frame's size. */
static const struct frame_rules *by_prologue(struct image *image, uint64_t start, uint64_t address)
{
	uint32_t push = word_in(image, start);
	int64_t size = -signed_field_of(push, 15, 7) * (int64_t)sizeof(uint64_t);

	if ((push & 0xffc07fff) != 0xa9807bfd || size <= 0 || size % RECORD_SIZE)
		return NULL;
	for (uint64_t at = start; at < MIN(address, start + (uint64_t)PROLOGUE_MAX * WORD_SIZE);
	     at += WORD_SIZE)
		if (word_in(image, at) == OP_SET_FRAME)
			return by_record(size);
	return NULL;
}

static bool may_touch_frame(const struct insn *insn)
{
	uint32_t word = word_of(insn->bytes);
	bool is_access = (word & 0x0a000000) == 0x08000000;
	bool is_sum = (word & 0x3f800000) == 0x11000000 || (word & 0x3f200000) == 0x0b200000;

	if (insn->kind != INSN_PLAIN)
		return insn_is_call(insn);
	return rd_of(word) == REG_LINK || (is_access && rn_of(word) == REG_SP) ||
	       (is_sum && rd_of(word) == REG_SP);
}

/* As the vDSO's functions are, which have no tables: sp and x30 stay as they came. */
static bool is_frameless(struct image *image, const struct image_function *function)
{
	struct code_range code =
		image_range(image, function->address, MIN(function->size, LEAF_SIZE_MAX));
	struct insn insn;

	for (uint64_t at = code.address; scan_decode(&code, at, &insn); at += WORD_SIZE)
		if (may_touch_frame(&insn))
			return false;
	return code.size == function->size;
}

/* Linkers write no tables for a PLT or a veneer, each of which ends in br x16 or br x17. */
const struct frame_rules *idiom_rules(struct image *image, const struct image_function *function,
				      uint64_t address)
{
	if (image_code_kind(image, address) == CODE_PLT ||
	    (word_in(image, address / WORD_SIZE * WORD_SIZE) & ~0x20U) == 0xd61f0200)
		return idiom_just_called(ABI_AARCH64);
	if (!function)
		return NULL;

	uint64_t body = image_entry_site(image, function->address);

	if (address <= body || is_frameless(image, function))
		return idiom_just_called(ABI_AARCH64);
	return by_prologue(image, body, address);
}

/* The vDSO's has no table, or in old kernels one that knows only the frame record. */
const struct frame_rules *idiom_signal_rules(struct image *image, uint64_t ip)
{
	static struct frame_rules rules = { .is_signal_frame = true };
	bool is_inside = false;

	for (uint64_t start = ip - SIGNAL_RETURN_SIZE; start != ip + WORD_SIZE;
	     start += WORD_SIZE) {
		struct code_range code = image_range(image, start, SIGNAL_RETURN_SIZE);

		is_inside |= scan_is_signal_return(&code);
	}
	if (!is_inside)
		return NULL;
	rules.cfa = register_plus(REG_SP, SIGNAL_FRAME_REGISTERS);
	for (size_t reg = 0; reg < MOST_REGISTERS; reg++)
		rules.regs[reg] = saved_at((int64_t)(reg * sizeof(uint64_t)));
	rules.ip = saved_at(MOST_REGISTERS * sizeof(uint64_t));
	return &rules;
}

/* Go keeps x30 at the bottom of a frame. A call that a signal injects first pushes the old x30. */
struct frame_rules idiom_go_rules(enum abi abi, const struct go_function *function, int64_t size)
{
	bool is_injected = strcmp(function->name, "runtime.asyncPreempt") == 0 ||
			   strcmp(function->name, "runtime.sigpanic") == 0;
	int64_t pushed = is_injected ? RECORD_SIZE : 0;
	struct frame_rules rules = { .cfa = register_plus(REG_SP, size + pushed),
				     .ip = size ? saved_at(-size - pushed) : IN_LINK };

	(void)abi;
	if (is_injected)
		rules.regs[REG_LINK] = saved_at(-pushed);
	return rules;
}

bool idiom_is_plt(struct cursor code)
{
	(void)code;
	return false;
}

/* It follows the thread's control block, after padding that aligns it. */
int64_t idiom_tls_offset(const GElf_Phdr *tls)
{
	return (int64_t)(CONTROL_BLOCK_SIZE +
			 ((tls->p_vaddr - CONTROL_BLOCK_SIZE) & (MAX(tls->p_align, 1) - 1)));
}
