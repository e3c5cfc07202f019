#include "capture/probe/site.h"

#include <stdlib.h>

#include "capture/probe/area.h"
#include "capture/probe/bytes.h"
#include "capture/probe/jump.h"
#include "capture/probe/rewriting.h"
#include "capture/probe/shadow.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/memory.h"

struct site *site_get(struct task *task, uint64_t address)
{
	struct code *code = code_of(task);
	struct site *site = site_find(code, address);

	if (site)
		return site;

	const struct module *module = code_module_at(code, address);
	const uint8_t *original;

	if (!module || address % TRAP_SIZE ||
	    image_code_bytes(module->image, address - module->bias, TRAP_SIZE, &original) <
		    TRAP_SIZE)
		return NULL;

	site = xcalloc(1, sizeof *site);
	site->address = address;
	site->is_go = module->is_go;

	struct code_range rest =
		image_range(module->image, address - module->bias, SIGNAL_RETURN_SIZE);

	site->is_signal_return = scan_is_signal_return(&rest);
	memcpy(site->original, original, TRAP_SIZE);
	map_put(&code->sites, address, site);
	return site;
}

bool site_is_dead_end(struct task *task, uint64_t address)
{
	/* The first function of a process or a thread finds argc or 0 for a return address. */
	if (address < PAGE_BYTES)
		return true;

	const struct module *module = code_module_at(code_of(task), address - 1);

	return module && image_range(module->image, address - 1 - module->bias, 1).size &&
	       !image_range(module->image, address - module->bias, 1).size;
}

static bool write_start(struct task *task, struct site *site, bool is_trap)
{
	return bytes_put(task, site, 0, is_trap ? (const uint8_t *)TRAP_BYTES : site->original);
}

struct site *site_plant(struct task *task, uint64_t address)
{
	struct site *site = site_find(code_of(task), address);
	uint8_t present[TRAP_SIZE];

	if (site && site->changed_size && !site->is_syscall && (site->hook || !site->cover))
		return site;
	if (task_space(task)->is_restored ||
	    rewriting_is_open(code_of(task), address, INSN_SIZE_MAX) ||
	    !(site = site_get(task, address)))
		return NULL;
	if (site->is_signal_return)
		return site;
	jumps_remove_over(task, address);
	site->is_syscall = false;
	if (!memory_peek(task, address, present, TRAP_SIZE) ||
	    memcmp(present, site->original, TRAP_SIZE) != 0 || !write_start(task, site, true))
		return NULL;
	site->changed_size = TRAP_SIZE;
	task_space(task)->is_altered = true;
	return site;
}

struct site *site_add(struct task *task, uint64_t address, const struct probe *probe)
{
	struct site *site = site_plant(task, address);

	if (!site)
		return NULL;

	struct probe before = site->probe;

	for (size_t i = 0; i < OPENING_COUNT; i++)
		if (!site->probe.openings[i])
			site->probe.openings[i] = probe->openings[i];
	if (!site->probe.ifunc)
		site->probe.ifunc = probe->ifunc;
	site->probe.roles |= probe->roles;
	site->probe.call_size |= probe->call_size;
	/* Its hook knows only what was there before. */
	if (site->hook &&
	    (before.roles != site->probe.roles || before.ifunc != site->probe.ifunc ||
	     memcmp(before.openings, site->probe.openings, sizeof before.openings) != 0))
		jumps_remove_over(task, address);
	return site;
}

struct site *site_add_entry(struct task *task, uint64_t address, const struct probe *probe)
{
	const struct module *module = code_module_at(code_of(task), address);

	if (!module)
		return NULL;
	return site_add(task,
			module->bias + image_entry_site(module->image, address - module->bias),
			probe);
}

void site_remove(struct task *task, struct site *site)
{
	if (site->changed_size)
		jumps_remove_over(task, site->address);
	if (site->changed_size && !bytes_are_ours(task, site))
		bytes_explain_loss(task, site);
	else if (site->changed_size && !write_start(task, site, false))
		return;
	site->changed_size = 0;
}

void site_rewrite(struct task *task, struct site *site)
{
	jumps_remove_over(task, site->address);
	site->stub = 0;
	write_start(task, site, site->changed_size);
	/* The fork may have come before its jump was taken out. */
	for (size_t offset = TRAP_SIZE; site->has_had_jump && offset < JUMP_SIZE;
	     offset += TRAP_SIZE) {
		const struct site *next = site_find(code_of(task), site->address + offset);

		if (next && next->has_jump)
			break;
		memory_poke(task, site->address + offset,
			    next && next->changed_size ? (const uint8_t *)TRAP_BYTES
						       : &site->original[offset],
			    TRAP_SIZE);
	}
}

bool site_has_openings(const struct site *site)
{
	for (size_t i = 0; i < OPENING_COUNT; i++)
		if (site->probe.openings[i])
			return true;
	return false;
}

bool site_is_wanted(const struct site *site)
{
	return site->waiting || site->probe.roles || site->probe.ifunc || site_has_openings(site);
}

const char *site_prepare(struct task *task, struct site *site)
{
	struct insn insn;
	struct stub stub;

	if (site->stub)
		return NULL;
	if (!code_decode(task, site->address, &insn))
		return "its instruction is not a known one";

	const char *refusal = shadow_stack_refusal(task, &insn);

	if (refusal)
		return refusal;
	if (!area_open_stub(task, site->address, &stub))
		return "no memory can be mapped near it";
	stub_move(&stub, &insn);
	if (insn_falls_through(&insn))
		stub_leave(&stub, insn_end(&insn));

	uint64_t address = stub.address;

	if (!area_commit_stub(task, &stub))
		return "its instruction can't run at another address";
	site->stub = address;
	site->changed_at = ++tracer.clock;
	return NULL;
}

const struct site *sites_find_undone(struct task *task)
{
	enum { SAMPLE_SIZE = 8 };
	unsigned left = SAMPLE_SIZE;

	MAP_FOR_EACH (entry, &code_of(task)->sites) {
		const struct site *site = entry->value;

		if (!site->changed_size || !site_has_openings(site) || insn_is_trap(site->original))
			continue;
		if (!site->cover && !bytes_are_ours(task, site))
			return site;
		if (!--left)
			break;
	}
	return NULL;
}

void sites_forget(struct code *code, uint64_t start, uint64_t end)
{
	void **sites = map_values(&code->sites);

	for (void **next = sites; *next; next++) {
		struct site *site = *next;

		if (site->address < start || site->address >= end)
			continue;
		map_remove(&code->sites, site->address);
		if (site->waiting)
			VEC_PUSH(&code->unmapped_sites, site);
		else
			free(site);
	}
	free(sites);
	for (size_t i = code->lead_ins.count; i-- > 0;)
		if (range_overlaps(code->lead_ins.items[i], (struct range){ start, end }))
			code->lead_ins.items[i] = code->lead_ins.items[--code->lead_ins.count];
	code->edition++;
	for (uint64_t page = start / PAGE_BYTES;
	     code->writable_pages.count && page * PAGE_BYTES < end; page++)
		map_remove(&code->writable_pages, page);
}
