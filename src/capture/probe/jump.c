#include "capture/probe/jump.h"

#include "capture/probe/bytes.h"

static struct site *covered_at(struct task *task, const struct site *cover, size_t offset)
{
	struct site *site = site_find(code_of(task), cover->address + offset);

	return site && site->cover == cover->address ? site : NULL;
}

static bool put(struct task *task, struct site *site, size_t offset, const void *bytes)
{
	struct site *covered = covered_at(task, site, offset);

	if (!bytes_put(task, site, offset, bytes))
		return false;
	if (covered) {
		covered->changed_at = site->changed_at;
		memcpy(covered->written, bytes, TRAP_SIZE);
	}
	return true;
}

bool jump_write(struct task *task, struct site *site, const uint8_t bytes[JUMP_SIZE])
{
	uint8_t original[JUMP_SIZE];

	if (code_read(task, site->address, original, JUMP_SIZE) != JUMP_SIZE ||
	    memcmp(original, site->original, TRAP_SIZE) != 0 || !put(task, site, 0, TRAP_BYTES))
		return false;
	memcpy(site->original, original, JUMP_SIZE);
	memcpy(site->written + TRAP_SIZE, original + TRAP_SIZE, JUMP_SIZE - TRAP_SIZE);
	memcpy(site->jump, bytes, JUMP_SIZE);
	site->changed_size = JUMP_SIZE;
	site->has_jump = site->has_had_jump = code_of(task)->has_jumps = true;
	for (size_t offset = TRAP_SIZE; offset < JUMP_SIZE; offset += TRAP_SIZE) {
		struct site *covered = covered_at(task, site, offset);

		if (covered)
			covered->changed_size = TRAP_SIZE;
		/* The site then keeps its trap, which leads into the trampoline too. */
		if (offset < site->replaced_size && !put(task, site, offset, bytes + offset))
			return false;
	}
	return put(task, site, 0, bytes);
}

static bool keeps_trap(const struct site *site)
{
	return site_is_wanted(site) || (site->hook && !site->is_syscall);
}

static void demote(struct site *site)
{
	site->changed_size = keeps_trap(site) ? TRAP_SIZE : 0;
	site->stub = site->cover = site->hook = site->hits = 0;
	site->has_jump = false;
}

static void jump_remove(struct task *task, struct site *site)
{
	if (!bytes_are_ours(task, site)) {
		bytes_explain_loss(task, site);
		bytes_disown(task, site);
		return;
	}
	if (!put(task, site, 0, TRAP_BYTES))
		return;
	for (size_t offset = MIN(site->replaced_size, JUMP_SIZE) - TRAP_SIZE; offset > 0;
	     offset -= TRAP_SIZE) {
		struct site *covered = covered_at(task, site, offset);
		const uint8_t *bytes = covered && keeps_trap(covered) ? (const uint8_t *)TRAP_BYTES
								      : site->original + offset;

		if (!put(task, site, offset, bytes))
			return;
		if (covered)
			demote(covered);
	}
	demote(site);
	if (!site->changed_size && !put(task, site, 0, site->original))
		site->changed_size = TRAP_SIZE;
}

static void remove_covering(struct task *task, uint64_t address)
{
	for (uint64_t start = address - (JUMP_SIZE - TRAP_SIZE); start != address + TRAP_SIZE;
	     start += TRAP_SIZE) {
		struct site *site = site_find(code_of(task), start);

		if (!site || !site->has_jump)
			continue;
		/* An earlier jump may have this one's bytes in its offset. */
		if (JUMP_COVERS_SITES)
			remove_covering(task, start - TRAP_SIZE);
		jump_remove(task, site);
	}
}

void jumps_remove_lead_ins(struct task *task, struct range range)
{
	struct code *code = code_of(task);
	size_t kept = 0;

	VEC_FOR_EACH (lead_in, &code->lead_ins) {
		if (range_overlaps(*lead_in, range))
			remove_covering(task, lead_in->start);
		else
			code->lead_ins.items[kept++] = *lead_in;
	}
	code->lead_ins.count = kept;
}

void jumps_remove_over(struct task *task, uint64_t address)
{
	jumps_remove_lead_ins(task, range_of(address, 1));
	remove_covering(task, address);
}

void jumps_remove_all(struct task *task)
{
	if (!code_of(task))
		return;
	code_of(task)->lead_ins.count = 0;
	MAP_FOR_EACH (entry, &code_of(task)->sites)
		if (((struct site *)entry->value)->has_jump)
			remove_covering(task, entry->key);
}

bool jumps_have_lead_in(const struct code *code, uint64_t address)
{
	VEC_FOR_EACH (lead_in, &code->lead_ins)
		if (range_overlaps(*lead_in, range_of(address, 1)))
			return true;
	return false;
}
