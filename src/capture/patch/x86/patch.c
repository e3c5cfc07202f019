/* A jump takes five bytes, so it may replace several instructions and need a jump island. */
#include "capture/patch/patch.h"

#include "capture/agent/x86/layout.h"
#include "capture/patch/agent.h"
#include "capture/patch/trampoline.h"
#include "capture/patch/x86/offset.h"
#include "capture/probe/jump.h"
#include "capture/remote/memory.h"

struct patch {
	struct displaced run[JUMP_SIZE];
	size_t count, size;
	struct offset_rule rule;
};

const size_t hook_code_size = HOOK_CODE_SIZE;

void patch_add_hook(struct stub *stub, const struct site *site, uint32_t index)
{
	const struct __attribute__((packed)) {
		uint8_t save[3];
		uint64_t origin;
		uint8_t load;
		uint32_t index;
		uint8_t jump[6];
		uint64_t entry;
	} code = {
		{ 0x65, 0x48, 0xa3 },
		HOOK_RAX_AT,
		0xb8,
		index,
		{ 0xff, 0x25 },
		agent_address(agent_labels()->entry),
	};
	struct mark mark = { .original = site->address };

	_Static_assert(sizeof code == HOOK_CODE_SIZE, "as layout.h has it");
	stub_add(stub, mark, &code, HOOK_INDEX_AT - 1);
	stub_add(stub, mark, &code.load, HOOK_JUMP_AT - (HOOK_INDEX_AT - 1));
	stub_add(stub, mark, code.jump, HOOK_CODE_SIZE - HOOK_JUMP_AT);
}

/* Where threads are known to arrive, a trap would cost more than it saves. */
static bool can_replace(struct task *task, const struct patch *patch, uint64_t address)
{
	const struct site *site = site_find(code_of(task), address);

	return !insn_is_call(&patch->run[patch->count - 1].insn) && !(site && site->is_entered);
}

static const char *patch_gather(struct task *task, struct patch *patch, uint64_t start)
{
	const char *refusal = displaced_prepare(task, &patch->run[0], start);

	if (refusal)
		return refusal;
	patch->count = 1;
	patch->rule.is_for_syscall = patch->run[0].insn.kind == INSN_SYSCALL;
	patch->size = patch->run[0].insn.size;
	while (patch->size < JUMP_SIZE && can_replace(task, patch, start + patch->size)) {
		struct displaced *displaced = &patch->run[patch->count];

		jumps_remove_over(task, start + patch->size);
		if (displaced_prepare(task, displaced, start + patch->size))
			break;
		patch->rule.kinds[patch->size - 1] = BYTE_TRAP;
		patch->size += displaced->insn.size;
		patch->count++;
	}
	for (size_t offset = patch->size; offset < JUMP_SIZE; offset++) {
		patch->rule.kinds[offset - 1] = BYTE_KEPT;
		if (!memory_peek(task, start + offset, &patch->rule.bytes[offset - 1], 1))
			return "it is at the very end of the code";
	}
	return NULL;
}

bool patch_encode_jump(uint64_t from, uint64_t to, uint8_t jump[JUMP_SIZE])
{
	int64_t distance = (int64_t)(to - from - JUMP_SIZE);
	int32_t offset = (int32_t)distance;

	jump[0] = JUMP_BYTE;
	memcpy(jump + 1, &offset, OFFSET_SIZE);
	return offset == distance;
}

static bool patch_apply(struct task *task, const struct patch *patch, uint64_t target)
{
	uint8_t jump[JUMP_SIZE];

	return patch_encode_jump(patch->run[0].site->address, target, jump) &&
	       trampoline_connect(task, patch->run, patch->count, jump);
}

const char *patch_site(struct task *task, struct site *site)
{
	struct patch patch = { 0 };
	uint64_t island = 0;

	jumps_remove_over(task, site->address);

	const char *refusal = patch_gather(task, &patch, site->address);

	if (refusal)
		return refusal;
	if (patch.run[0].insn.size < JUMP_SIZE &&
	    !(island = island_place(task, site->address, &patch.rule)))
		return "other code jumps to just after it, and no memory is free where a jump that "
		       "spares those bytes would lead";

	uint64_t trampoline = trampoline_build(task, patch.run, patch.count);

	if (!trampoline || (island && !island_write(task, island, site->address, trampoline)) ||
	    !patch_apply(task, &patch, island ? island : trampoline))
		return "no trampoline can be put within its reach";
	return NULL;
}
