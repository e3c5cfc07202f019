#include "capture/probe/copies.h"

#include <unistd.h>

#include "capture/remote/journal.h"
#include "capture/remote/memory.h"
#include "capture/symbols/maps.h"
#include "core/base/diag.h"

/* How many bytes are compared on each side of a change. */
enum { LIKENESS_SIZE = 32 };

/* How many of them must match and be neither traps nor zeros. A jump is telling by itself. */
enum { TELLING_MIN = 8, TELLING_MIN_FOR_JUMP = 1 };

/* The bytes around an address. What can't be read is zero. */
struct window {
	uint8_t before[LIKENESS_SIZE], after[LIKENESS_SIZE];
};

/* The site that an address is most like. */
struct match {
	const struct site *site;
	uint64_t copy;
	size_t likeness;
	bool is_in_doubt; /* Another is as alike, and has other bytes to put back. */
};

/* NULL unless the site is changed, and the file has enough bytes there. */
static const uint8_t *file_bytes_at(const struct code *code, const struct site *site)
{
	const struct module *module =
		site->changed_size ? code_module_at(code, site->address) : NULL;
	const uint8_t *bytes;

	return module && image_code_bytes(module->image, site->address - module->bias,
					  LIKENESS_SIZE, &bytes) == LIKENESS_SIZE
		       ? bytes
		       : NULL;
}

bool copy_replaces_module(struct task *task, const struct module *module)
{
	MAP_FOR_EACH (entry, &code_of(task)->sites) {
		const struct site *site = entry->value;
		bool is_inside = site->address >= module->start && site->address < module->end;
		const uint8_t *in_file = is_inside ? file_bytes_at(code_of(task), site) : NULL;
		uint8_t present[LIKENESS_SIZE];

		if (in_file && !insn_is_trap(in_file))
			return memory_peek(task, site->address, present, TRAP_SIZE) &&
			       memcmp(present, in_file, TRAP_SIZE) != 0 &&
			       code_read(task, site->address, present, LIKENESS_SIZE) ==
				       LIKENESS_SIZE &&
			       memcmp(present, in_file, LIKENESS_SIZE) == 0;
	}
	return false;
}

static struct window window_at(struct task *task, uint64_t address)
{
	struct window window = { 0 };
	size_t in_page = MIN(address % PAGE_BYTES, LIKENESS_SIZE);

	if (!memory_peek(task, address - LIKENESS_SIZE, &window, sizeof window)) {
		memory_peek(task, address - in_page, window.before + LIKENESS_SIZE - in_page,
			    in_page);
		memory_peek(task, address, window.after, LIKENESS_SIZE);
	}
	return window;
}

/* Whether strata has had that byte at `address`, as part of any site's trap or jump. */
static bool was_written(const struct code *code, uint64_t address, uint8_t byte)
{
	for (size_t offset = address % TRAP_SIZE; offset < JUMP_SIZE; offset += TRAP_SIZE) {
		const struct site *site = site_find(code, address - offset);

		if (site && ((offset < TRAP_SIZE && byte == (uint8_t)TRAP_BYTES[offset]) ||
			     (site->has_had_jump && byte == site->jump[offset])))
			return true;
	}
	return false;
}

/* Counts the telling bytes that match, going from `address` in one direction. */
static size_t count_alike(const struct code *code, uint64_t address, const uint8_t *copy, int step)
{
	const struct module *module = code_module_at(code, address);
	size_t telling = 0;

	for (size_t left = LIKENESS_SIZE; module && left-- > 0; address += step, copy += step) {
		const uint8_t *in_file;

		if (!image_code_bytes(module->image, address - module->bias, 1, &in_file))
			break;
		if (*copy == *in_file)
			telling += *copy && *copy != (uint8_t)TRAP_BYTES[0];
		else if (!was_written(code, address, *copy))
			break;
	}
	return telling;
}

static void match_try(struct match *best, const struct code *code, const struct site *site,
		      uint64_t copy, const struct window *window)
{
	bool begins_alike =
		insn_is_trap(window->after) ||
		(site->has_had_jump && memcmp(window->after, site->jump, JUMP_SIZE) == 0);
	size_t size = insn_is_trap(window->after) ? TRAP_SIZE : JUMP_SIZE;

	if (!begins_alike || insn_is_trap(site->original))
		return;

	size_t likeness =
		count_alike(code, site->address, window->after, 1) +
		count_alike(code, site->address - 1, window->before + LIKENESS_SIZE - 1, -1);

	if (likeness > best->likeness)
		*best = (struct match){ site, copy, likeness, false };
	else if (best->site && likeness == best->likeness)
		best->is_in_doubt |= copy != best->copy ||
				     memcmp(site->original, best->site->original, size) != 0;
}

static bool match_is_sure(const struct match *match, bool is_jump)
{
	return match->likeness >= (is_jump ? TELLING_MIN_FOR_JUMP : TELLING_MIN) &&
	       !match->is_in_doubt;
}

static void explain_copy(const struct task *task, const struct site *site)
{
	static bool has_explained;
	const struct module *module = code_module_at(code_of(task), site->address);

	/* The copy's system calls are still seen, at stops. */
	if (has_explained || !module || !site_has_openings(site))
		return;
	has_explained = true;
	diag_warn(
		"process %d runs a copy that it made of code in %s; calls of the copy are left out",
		task->process->pid, image_name(module->image));
}

/* A thread may be running the copy, so the jump's first byte is put back last. */
static bool mend(struct task *task, const struct site *site, uint64_t copy, bool is_jump)
{
	size_t size = is_jump ? MIN(site->replaced_size, JUMP_SIZE) : TRAP_SIZE;

	if (is_jump && !memory_poke(task, copy, TRAP_BYTES, TRAP_SIZE))
		return false;
	for (; size > 0; size -= TRAP_SIZE)
		if (!memory_poke(task, copy + size - TRAP_SIZE, site->original + size - TRAP_SIZE,
				 TRAP_SIZE))
			return false;
	return true;
}

/* A trap in the middle of a copied jump goes with the whole jump. */
static bool mend_trap(struct task *task, const struct site *site, uint64_t copy)
{
	uint8_t present[JUMP_SIZE];

	for (size_t offset = TRAP_SIZE; offset < JUMP_SIZE; offset += TRAP_SIZE) {
		const struct site *cover = site_find(code_of(task), site->address - offset);

		if (cover && cover->has_had_jump &&
		    memory_peek(task, copy - offset, present, JUMP_SIZE) &&
		    memcmp(present, cover->jump, JUMP_SIZE) == 0)
			return mend(task, cover, copy - offset, true);
	}
	return mend(task, site, copy, false);
}

/* The site of which a trap or a jump at `address` is the copy, or NULL. */
static const struct site *original_of(struct task *task, uint64_t address, bool is_jump)
{
	static uint64_t distance; /* From the last original to its copy. */
	const struct code *code = code_of(task);
	const struct site *likely = site_find(code, address - distance);
	struct window window = window_at(task, address);
	struct match best = { 0 };

	if (!is_jump && !insn_is_trap(window.after))
		return NULL;
	if (likely)
		match_try(&best, code, likely, address, &window);
	if (best.likeness >= TELLING_MIN)
		return likely;
	MAP_FOR_EACH (entry, &code->sites)
		match_try(&best, code, entry->value, address, &window);
	if (!match_is_sure(&best, is_jump))
		return NULL;
	distance = address - best.site->address;
	return best.site;
}

bool copy_mend_trap(struct task *task, uint64_t address)
{
	const struct site *site =
		code_module_at(code_of(task), address) ? NULL : original_of(task, address, false);

	if (!site || !mend_trap(task, site, address))
		return false;
	explain_copy(task, site);
	return true;
}

uint64_t copy_mend_jump(struct task *task, uint64_t target)
{
	struct match best = { 0 };

	MAP_FOR_EACH (entry, &code_of(task)->sites) {
		const struct site *site = entry->value;
		struct insn jump;

		if (!site->has_had_jump ||
		    !insn_decode(&jump, ABI_NATIVE, site->address, site->jump, JUMP_SIZE))
			continue;

		uint64_t copy = target - (jump.target - site->address);
		struct window window = window_at(task, copy);

		if (copy != site->address && !insn_is_trap(window.after))
			match_try(&best, code_of(task), site, copy, &window);
	}
	if (!match_is_sure(&best, true) || !mend(task, best.site, best.copy, true))
		return 0;
	explain_copy(task, best.site);
	return best.copy;
}

/* A jump is known by its own bytes, and a trap by those that follow it too. */
static uint64_t key_of(const uint8_t *bytes)
{
	uint64_t key = 0;

	memcpy(&key, bytes, insn_is_trap(bytes) ? sizeof key : JUMP_SIZE);
	return key;
}

static void keys_collect(struct task *task, struct map *keys)
{
	MAP_FOR_EACH (entry, &code_of(task)->sites) {
		struct site *site = entry->value;
		uint8_t present[sizeof(uint64_t)];

		if (site->has_had_jump)
			map_put(keys, key_of(site->jump), site);
		if (!site->changed_size || site->cover ||
		    !memory_peek(task, site->address, present, sizeof present))
			continue;
		map_put(keys, key_of(present), site);
		if (!site->has_jump ||
		    code_read(task, site->address, present, sizeof present) < sizeof present)
			continue;
		memcpy(present, TRAP_BYTES, TRAP_SIZE);
		map_put(keys, key_of(present), site);
	}
}

static void mend_page(struct task *task, const struct map *keys, uint64_t page)
{
	uint8_t bytes[PAGE_BYTES + sizeof(uint64_t)] = { 0 };

	memory_peek(task, page, bytes, sizeof bytes);
	for (size_t at = 0; at < PAGE_BYTES; at += TRAP_SIZE) {
		bool is_jump = !insn_is_trap(bytes + at);

		/* Generated code is padded with traps. */
		if ((!is_jump && insn_is_trap(bytes + at + TRAP_SIZE)) ||
		    !map_get(keys, key_of(bytes + at)))
			continue;

		const struct site *site = original_of(task, page + at, is_jump);

		if (site)
			mend(task, site, page + at, is_jump);
	}
}

struct search {
	struct task *task;
	struct map keys;
};

static void mend_own_page(uint64_t address, void *context)
{
	const struct search *search = context;

	for (int at = 0; at < getpagesize(); at += PAGE_BYTES)
		mend_page(search->task, &search->keys, address + at);
}

static bool may_hold_copies(const struct task *task, const struct mapping *mapping)
{
	return mapping->is_executable && !mapping->inode && mapping->start < INT64_MAX &&
	       strcmp(mapping->path, "[vdso]") != 0 &&
	       !code_module_at(code_of(task), mapping->start) &&
	       !journal_overlaps(task_space(task)->journal, range_of(mapping->start, 1));
}

/* A runtime reserves far more than it has filled, so only the pages that exist are read. */
void copies_mend_all(struct task *task)
{
	struct maps maps = { 0 };
	struct search search = { .task = task };

	maps_read(&maps, task->tid);
	VEC_FOR_EACH (mapping, &maps.all) {
		if (!may_hold_copies(task, mapping))
			continue;
		if (!search.keys.count)
			keys_collect(task, &search.keys);
		if (search.keys.count)
			mapping_visit_own_pages(task->tid, mapping, mend_own_page, &search);
	}
	map_free(&search.keys);
	maps_free(&maps);
}
