#include "capture/patch/x86/offset.h"

#include <stdlib.h>

#include "capture/patch/island.h"
#include "capture/probe/area.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/memory.h"
#include "capture/symbols/maps.h"
#include "core/base/proc.h"

enum {
	ISLAND_AREAS_MAX = 2048,
	LOWEST_ADDRESS = 1 << 20,
	GROWTH_ROOM = 256 << 20, /* Left free above the heap. */
	ATTEMPTS = 24,
	STAT_HEAP_START = 47,
};

/* As the top byte, a trap leads about 800 MB down. A program that is linked low has to go up. */
static uint8_t top_byte(uint64_t site)
{
	return site > STUB_REACH ? TRAP_BYTE : ILLEGAL_BYTE;
}

/* Later attempts vary the lowest free byte, and then the highest. */
static uint64_t rule_fill(struct offset_rule *rule, uint64_t site, unsigned attempt)
{
	int lowest = -1, highest = -1;
	int32_t offset;

	for (int i = 0; i < OFFSET_SIZE; i++) {
		if (rule->kinds[i] != BYTE_KEPT)
			rule->bytes[i] = i == OFFSET_SIZE - 1 ? top_byte(site) : TRAP_BYTE;
		if (rule->kinds[i] == BYTE_FREE) {
			lowest = lowest < 0 ? i : lowest;
			highest = i;
		}
	}
	if (lowest >= 0)
		rule->bytes[attempt < ATTEMPTS / 2 ? lowest : highest] -= 7 * attempt;
	memcpy(&offset, rule->bytes, sizeof offset);
	return site + JUMP_SIZE + offset;
}

/* Only a jump upward can land in the way of the heap. To give way would cost the agent. */
static bool is_in_the_way(struct task *task, uint64_t start)
{
	uint64_t heap = proc_stat_field(task->tid, STAT_HEAP_START), heap_end = heap;
	struct maps maps = { 0 };

	maps_read(&maps, task->tid);
	VEC_FOR_EACH (mapping, &maps.all)
		if (strcmp(mapping->path, "[heap]") == 0)
			heap_end = mapping->end;
	maps_free(&maps);
	return start + ISLAND_AREA_SIZE > heap && start < heap_end + GROWTH_ROOM;
}

static const struct island_area *area_make(struct task *task, uint64_t address, uint64_t site)
{
	struct agent *agent = agent_of(task);
	uint64_t start = address / ISLAND_AREA_SIZE * ISLAND_AREA_SIZE;

	if ((int64_t)start < LOWEST_ADDRESS || agent->island_areas.count == ISLAND_AREAS_MAX ||
	    (start > site && is_in_the_way(task, start)) ||
	    area_map_code(task, start, ISLAND_AREA_SIZE) != 0)
		return NULL;
	agent->changed_at = ++tracer.clock;
	VEC_PUSH(&agent->island_areas, (struct island_area){ .start = start });
	return island_area_at(agent, start);
}

/* A site that is patched again gets its old jump island back. */
static bool has_room(const struct island_area *area, uint64_t address, uint64_t site)
{
	VEC_FOR_EACH (island, &area->islands)
		if (llabs((int64_t)(island->address - address)) < JUMP_SIZE)
			return island->address == address && island->site == site;
	return address + sizeof(uint64_t) <= area->start + ISLAND_AREA_SIZE;
}

uint64_t island_place(struct task *task, uint64_t site, struct offset_rule *rule)
{
	uint64_t refused_area = 0;

	for (unsigned attempt = 0; attempt < ATTEMPTS; attempt++) {
		uint64_t address = rule_fill(rule, site, attempt);
		const struct island_area *area = island_area_at(agent_of(task), address);

		if (!area && address / ISLAND_AREA_SIZE != refused_area)
			area = area_make(task, address, site);
		if (!area)
			refused_area = address / ISLAND_AREA_SIZE;
		else if (has_room(area, address, site))
			return address;
	}
	return 0;
}

bool island_write(struct task *task, uint64_t address, uint64_t site, uint64_t trampoline)
{
	struct stub stub = { .abi = ABI_X86_64, .address = address };

	stub_leave(&stub, trampoline);

	bool is_written = !stub.is_broken && memory_poke(task, address, stub.code.bytes, JUMP_SIZE);

	stub_free(&stub);
	if (is_written && !island_site_at(task, address))
		VEC_PUSH(&island_area_at(agent_of(task), address)->islands,
			 (struct island){ address, site });
	return is_written;
}
