/* Unwinds x86 code that has no tables, by the frames that compilers usually build. */
#include "capture/symbols/idioms.h"

#define CALLED(word, sp)                                                                           \
	{                                                                                          \
		.cfa = { .kind = RULE_REGISTER, .reg = (sp), .offset = (word) },                   \
		.ip = { .kind = RULE_SAVED, .offset = -(word) },                                   \
	}
#define FRAMED(word, fp)                                                                           \
	{                                                                                          \
		.cfa = { .kind = RULE_REGISTER, .reg = (fp), .offset = 2 * (word) },               \
		.ip = { .kind = RULE_SAVED, .offset = -(word) },                                   \
		.regs[fp] = { .kind = RULE_SAVED, .offset = -2 * (word) },                         \
	}

static const struct frame_rules JUST_CALLED[ABI_COUNT] = { CALLED(8, 7), CALLED(4, 4) };
static const struct frame_rules BY_FRAME_POINTER[ABI_COUNT] = { FRAMED(8, 6), FRAMED(4, 5) };

/* Whether the function has run `push %rbp; mov %rsp,%rbp` by `address`. */
static bool has_frame_pointer(struct image *image, uint64_t start, uint64_t address)
{
	struct cursor code = elffile_at(image->file, start, MIN(address - start, 8));
	size_t at = uint_at(code, 0, 3) == 0x1e0ff3 ? 4 : 0; /* endbr */

	return image_abi(image) == ABI_I386 ? uint_at(code, at, 3) == 0xe58955
					    : uint_at(code, at, 4) == 0xe5894855;
}

const struct frame_rules *idiom_just_called(enum abi abi)
{
	return &JUST_CALLED[abi];
}

const struct frame_rules *idiom_frame_chain(enum abi abi)
{
	return &BY_FRAME_POINTER[abi];
}

const struct frame_rules *idiom_rules(struct image *image, const struct image_function *function,
				      uint64_t address)
{
	if (function && address == function->address)
		return idiom_just_called(image_abi(image));
	if (function && has_frame_pointer(image, function->address, address))
		return idiom_frame_chain(image_abi(image));
	return NULL;
}

const struct frame_rules *idiom_signal_rules(struct image *image, uint64_t ip)
{
	(void)image;
	(void)ip;
	return NULL;
}

struct frame_rules idiom_go_rules(enum abi abi, const struct go_function *function, int64_t size)
{
	struct frame_rules rules = JUST_CALLED[abi];

	(void)function;
	rules.cfa.offset += size;
	return rules;
}

/* It jumps or pushes through the GOT. */
bool idiom_is_plt(struct cursor code)
{
	size_t at = uint_at(code, 0, 3) == 0x1e0ff3 ? 4 : 0; /* endbr */

	at += uint_at(code, at, 1) == 0xf2; /* bnd */

	uint64_t opcode = uint_at(code, at, 2);

	return opcode == 0x25ff || opcode == 0x35ff || opcode == 0xa3ff || opcode == 0xb3ff;
}

/* It ends at the thread pointer, after padding that aligns it. */
int64_t idiom_tls_offset(const GElf_Phdr *tls)
{
	uint64_t padding = -(tls->p_vaddr + tls->p_memsz) & (MAX(tls->p_align, 1) - 1);

	return (int64_t)(0 - tls->p_memsz - padding);
}
