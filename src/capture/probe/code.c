#include "capture/probe/code.h"

#include <stdlib.h>

#include "capture/probe/bytes.h"
#include "capture/probe/modules.h"
#include "capture/probe/site.h"
#include "capture/remote/memory.h"

struct code *code_open(struct task *task)
{
	struct space *space = task_space(task);

	if (!space->code && memory_open(task) == 0)
		space->code = xcalloc(1, sizeof *space->code);
	return space->code;
}

void code_free(struct space *space)
{
	struct code *code = space->code;

	if (!code)
		return;
	MAP_FOR_EACH (entry, &code->sites)
		free(entry->value);
	map_free(&code->sites);
	map_free(&code->writable_pages);
	VEC_FOR_EACH (site, &code->unmapped_sites)
		free(*site);
	free(code->unmapped_sites.items);
	VEC_FOR_EACH (area, &code->areas)
		free(area->marks.items);
	free(code->areas.items);
	free(code->lead_ins.items);
	modules_free(code);
	free(code);
	space->code = NULL;
}

void code_fork(struct task *child, const struct task *parent)
{
	const struct code *from = code_of(parent);
	struct code *code = xcalloc(1, sizeof *code);

	task_space(child)->code = code;
	code->entry = from->entry;
	code->awaits_program = from->awaits_program;
	code->has_jumps = from->has_jumps;
	code->knows_vdso = from->knows_vdso;
	code->edition = from->edition;
	modules_copy(code, from);
	VEC_COPY(&code->lead_ins, &from->lead_ins);
	MAP_FOR_EACH (entry, &from->writable_pages)
		map_put(&code->writable_pages, entry->key, entry->value);
	VEC_FOR_EACH (area, &from->areas) {
		struct area copy = *area;

		if (area->made_at > parent->resumed_at)
			continue;
		VEC_COPY(&copy.marks, &area->marks);
		VEC_PUSH(&code->areas, copy);
	}
	MAP_FOR_EACH (entry, &from->sites) {
		struct site *site = xmemdup(entry->value, sizeof *site);

		site->waiting = 0;
		map_put(&code->sites, site->address, site);
		/* It is made whole first, so that it is known for ours when it is taken out. */
		if (site->has_jump && site->changed_at > parent->resumed_at)
			memory_poke(child, site->address, site->written, bytes_count(site));
	}
	MAP_FOR_EACH (entry, &code->sites) {
		struct site *site = entry->value;

		if (site->changed_at > parent->resumed_at)
			site_rewrite(child, site);
	}
}

size_t code_read(struct task *task, uint64_t address, uint8_t *into, size_t size)
{
	if (!memory_peek(task, address, into, size)) {
		size = MIN(size, PAGE_BYTES - address % PAGE_BYTES);
		if (!memory_peek(task, address, into, size))
			return 0;
	}
	for (uint64_t at = address / TRAP_SIZE * TRAP_SIZE - (JUMP_SIZE - TRAP_SIZE);
	     at < address + size; at += TRAP_SIZE) {
		const struct site *site = site_find(code_of(task), at);

		for (size_t i = 0; site && i < site->changed_size; i++)
			if (at + i - address < size)
				into[at + i - address] = site->original[i];
	}
	return size;
}

bool code_decode(struct task *task, uint64_t address, struct insn *insn)
{
	uint8_t bytes[INSN_SIZE_MAX];
	size_t size = code_read(task, address, bytes, sizeof bytes);

	return insn_decode(insn, task->process->abi, address, bytes, size);
}

static bool read_task(void *task, uint64_t address, void *into, size_t size)
{
	return memory_read(task, address, into, size);
}

struct memory_reader code_memory(struct task *task)
{
	return (struct memory_reader){ read_task, task };
}

const struct module *code_module_at(const struct code *code, uint64_t address)
{
	VEC_FOR_EACH (module, &code->modules)
		if (address >= module->start && address < module->end)
			return module;
	return NULL;
}

bool code_images_overlap(const struct code *code, struct range range)
{
	VEC_FOR_EACH (module, &code->modules) {
		struct range extent;

		image_extent(module->image, &extent.start, &extent.end);
		if (range_overlaps(range, (struct range){ module->bias + extent.start,
							  module->bias + extent.end }))
			return true;
	}
	return false;
}

bool module_range_at(const struct module *module, uint64_t address, struct code_range *range)
{
	const struct image_code *section = image_code_at(module->image, address - module->bias);

	if (section)
		*range = (struct code_range){ image_abi(module->image),
					      section->address + module->bias, section->size,
					      section->bytes };
	return section;
}
