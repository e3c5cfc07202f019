#include "capture/probe/area.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "capture/probe/site.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/journal.h"
#include "capture/remote/memory.h"
#include "capture/symbols/maps.h"
#include "core/base/diag.h"

enum {
	AREA_SIZE = 64 << 10,
	FIRST_AREA_SIZE = 16 << 10, /* It holds the trampolines of libc's usual system calls. */
	STUB_SIZE_MAX = 512,
	STUB_ALIGNMENT = 16,
	/* Below the code, where no heap grows, and clear of the libraries that load next. */
	CLEARANCE = STUB_REACH / 2,
	PLACES_IN_REACH = STUB_REACH / AREA_SIZE - 1,
	LOWEST_ADDRESS = 64 << 10,
	PLACES_MAX = 1 << 25, /* They span 2 TiB. */
	TRIES_MAX = 1024,
};

static bool is_within(uint64_t distance, uint64_t one, uint64_t other)
{
	return one - other < distance || other - one < distance;
}

/* If there was no room within reach of some code, there is none for its neighbours either. */
static bool area_serves(const struct task *task, const struct area *area, uint64_t address)
{
	return task->process->abi == ABI_I386 || is_within(STUB_REACH, area->start, address) ||
	       (!is_within(STUB_REACH, area->start, area->made_for) &&
		is_within(CLEARANCE / 2, area->made_for, address));
}

static int compare_with_place(const void *key, const void *element)
{
	uint64_t start = *(const uint64_t *)key;
	const struct mapping *mapping = element;

	return (start >= mapping->end) - (start + AREA_SIZE <= mapping->start);
}

static bool is_taken(const struct code *code, const struct maps *maps, uint64_t start)
{
	VEC_FOR_EACH (area, &code->areas)
		if (area->start == start)
			return true;
	return code_module_at(code, start) ||
	       (maps->all.count && bsearch(&start, maps->all.items, maps->all.count,
					   sizeof(struct mapping), compare_with_place));
}

/*
 * Goes down from the clearance, then tries what that left out, then goes up, and at last leaves the
 * reach. A program that is linked low has little room below it. Then the top of the reach has to
 * do.
 */
static uint64_t place_for(uint64_t address, unsigned attempt)
{
	uint64_t base = address / AREA_SIZE * AREA_SIZE;
	uint64_t skipped = base > STUB_REACH ? CLEARANCE / AREA_SIZE : 0;
	bool is_near = attempt < PLACES_IN_REACH;
	uint64_t step = is_near ? (skipped + attempt) % PLACES_IN_REACH : attempt - PLACES_IN_REACH;
	uint64_t distance = (step + 1) * AREA_SIZE;

	if (!is_near && step < PLACES_IN_REACH)
		return base + distance;
	if (base >= distance + LOWEST_ADDRESS)
		return base - distance;
	return is_near ? base + STUB_REACH - distance : base + distance;
}

bool area_fill_with_traps(struct task *task, struct range range)
{
	uint8_t traps[PAGE_BYTES];

	memset(traps, TRAP_BYTES[0], sizeof traps);
	for (uint64_t at = range.start; ZEROS_CAN_RUN && at < range.end; at += sizeof traps)
		if (!memory_poke(task, at, traps, sizeof traps))
			return false;
	return true;
}

static int area_map_code(struct task *task, uint64_t start, uint64_t size)
{
	int error = journal_map(task, start, size, PROT_READ | PROT_EXEC);

	return error || area_fill_with_traps(task, range_of(start, size)) ? error : -EIO;
}

static void explain_denial(const struct task *task)
{
	static bool has_explained;

	if (!has_explained)
		diag_warn("a security policy denies process %d memory for strata's code, so probes "
			  "are slow; under SELinux, allow its domain execmem",
			  task->process->pid);
	has_explained = true;
}

/* Returns its start, or 0. The first address is mostly free, so the map is read only after it. */
static uint64_t area_map(struct task *task, uint64_t address, uint64_t size)
{
	struct maps maps = { 0 };
	uint64_t start = 0;
	int error = -EEXIST;

	for (unsigned attempt = 0, tries = 0;
	     attempt < PLACES_MAX && tries < TRIES_MAX && error == -EEXIST; attempt++) {
		start = place_for(address, attempt);
		if (is_taken(code_of(task), &maps, start))
			continue;
		error = area_map_code(task, start, size);
		if (error == -EEXIST && tries == 0)
			maps_read(&maps, task->tid);
		tries++;
	}
	maps_free(&maps);
	if (error == -EACCES)
		explain_denial(task);
	return error ? 0 : start;
}

static struct area *area_near(struct task *task, uint64_t address)
{
	struct code *code = code_of(task);

	VEC_FOR_EACH (area, &code->areas)
		if (area->used + STUB_SIZE_MAX <= area->size && area_serves(task, area, address))
			return area;

	uint64_t size = code->areas.count || tracer.alters_all ? AREA_SIZE : FIRST_AREA_SIZE;
	uint64_t start = area_map(task, address, size);

	if (!start)
		return NULL;
	VEC_PUSH(&code->areas, (struct area){ .start = start,
					      .size = size,
					      .made_for = address,
					      .made_at = ++tracer.clock });
	return &code->areas.items[code->areas.count - 1];
}

bool area_reserve(struct task *task, uint64_t address)
{
	return area_near(task, address);
}

bool area_open_stub(struct task *task, uint64_t address, struct stub *stub)
{
	const struct area *area = area_near(task, address);

	*stub = (struct stub){ .abi = task->process->abi };
	if (area)
		stub->address = area->start + area->used;
	return area;
}

static struct area *area_at(const struct code *code, uint64_t address)
{
	VEC_FOR_EACH (area, &code->areas)
		if (address - area->start < area->size)
			return area;
	return NULL;
}

bool area_commit_stub(struct task *task, struct stub *stub)
{
	struct area *area = area_at(code_of(task), stub->address);
	bool is_written = area && !stub->is_broken && stub->code.size <= STUB_SIZE_MAX &&
			  memory_poke(task, stub->address, stub->code.bytes, stub->code.size);

	if (is_written) {
		area->used += roundup(stub->code.size, STUB_ALIGNMENT);
		VEC_FOR_EACH (mark, &stub->marks)
			VEC_PUSH(&area->marks, *mark);
	}
	stub_free(stub);
	return is_written;
}

static int mark_compare(const void *key, const void *element)
{
	uint64_t ip = *(const uint64_t *)key, address = ((const struct mark *)element)->address;

	return (ip > address) - (ip < address);
}

const struct mark *area_mark_at(const struct code *code, uint64_t ip)
{
	const struct area *area = code ? area_at(code, ip) : NULL;

	if (!area || !area->marks.count)
		return NULL;
	return bsearch(&ip, area->marks.items, area->marks.count, sizeof(struct mark),
		       mark_compare);
}

uint64_t area_original_ip(const struct task *task, uint64_t ip)
{
	const struct mark *mark = area_mark_at(code_of(task), ip);

	return mark ? mark->original : ip;
}

void areas_forget(struct code *code)
{
	VEC_FOR_EACH (area, &code->areas)
		free(area->marks.items);
	code->areas.count = 0;
	MAP_FOR_EACH (entry, &code->sites)
		((struct site *)entry->value)->stub = 0;
}
