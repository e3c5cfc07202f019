/*
 * A jump is one `b` in place of one instruction, so no thread can arrive in its middle. A thread
 * that runs while it is written meets the old instruction, a trap or the jump, and each will do.
 */
#include "capture/patch/patch.h"

#include "capture/agent/aarch64/layout.h"
#include "capture/arch/aarch64/encoding.h"
#include "capture/patch/agent.h"
#include "capture/patch/trampoline.h"
#include "capture/probe/jump.h"

#define OP_MOVZ_W17 0x52800011U
#define OP_MOVZ_X16 0xd2800010U
#define OP_MOVK_X16_LSL_32 0xf2c00010U
#define OP_BR_X16 0xd61f0200U
#define OP_RELOAD 0xa9484610U /* ldp x16, x17, [x16, #128] */

const size_t hook_code_size = HOOK_CODE_SIZE;

void patch_add_hook(struct stub *stub, const struct site *site, uint32_t index)
{
	uint32_t entry = agent_labels()->entry | site->is_go << GO_ENTRY_BIT;
	const uint32_t words[] = {
		HOOK_CODE_START,
		OP_MOVZ_W17 | index << 5,
		OP_MOVZ_X16 | entry << 5,
		OP_MOVK_X16_LSL_32 | AGENT_CODE >> 32 << 5,
		OP_BR_X16,
		[HOOK_PAST_SYSCALL / WORD_SIZE] = OP_RELOAD,
		OP_B | 3,
		[HOOK_BACK / WORD_SIZE] = OP_RELOAD,
	};

	_Static_assert(sizeof words == HOOK_CODE_SIZE && !(uint32_t)AGENT_CODE,
		       "as layout.h has it");
	for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
		stub_add_word(stub, (struct mark){ .original = site->address }, words[i]);
}

bool patch_encode_jump(uint64_t from, uint64_t to, uint8_t jump[JUMP_SIZE])
{
	uint32_t word;
	bool is_in_reach = branch_encode(from, to, &word);

	memcpy(jump, &word, sizeof word);
	return is_in_reach;
}

const char *patch_site(struct task *task, struct site *site)
{
	struct displaced displaced;
	uint8_t jump[JUMP_SIZE];

	jumps_remove_over(task, site->address);

	const char *refusal = displaced_prepare(task, &displaced, site->address);

	if (refusal)
		return refusal;
	if (displaced.insn.kind == INSN_LANDING_PAD)
		return "its instruction is a landing pad, which a jump may not replace";

	uint64_t trampoline = trampoline_build(task, &displaced, 1);

	if (!trampoline || !patch_encode_jump(site->address, trampoline, jump) ||
	    !trampoline_connect(task, &displaced, 1, jump))
		return "no trampoline can be put within its reach";
	return NULL;
}
