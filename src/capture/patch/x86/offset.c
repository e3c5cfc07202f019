#include "capture/patch/x86/offset.h"

#include <sys/mman.h>
#include <unistd.h>

#include "capture/patch/island.h"
#include "capture/probe/area.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/journal.h"
#include "capture/remote/memory.h"
#include "capture/symbols/maps.h"

enum {
	ISLAND_AREAS_MAX = 4096,
	LOWEST_ADDRESS = 1 << 20,
	GROWTH_ROOM = 256 << 20,   /* Left free above the heap, */
	GROWTH_ROOM_MIN = 8 << 20, /* or this much if a site has no other place. */
	ATTEMPTS = 12,
	WINDOW_SIZE = 1 << 8, /* The addresses that differ only in the offset's lowest byte. */
	WIDE_AREA_SIZE = 1 << 16,
};

/* As the top byte, a trap leads about 800 MB down. A program that is linked low has to go up. */
static uint8_t trap_byte(uint64_t site, int index)
{
	return index < OFFSET_SIZE - 1 || site > STUB_REACH ? TRAP_BYTE : ILLEGAL_BYTE;
}

/* Fills in the bytes that are not kept. The free ones get a value that is good for a new area. */
static void rule_fill(struct offset_rule *rule, uint64_t site)
{
	for (int i = 0; i < OFFSET_SIZE; i++)
		if (rule->kinds[i] != BYTE_KEPT)
			rule->bytes[i] = trap_byte(site, i);
}

/* Whether the rule allows the offset, but for its lowest `skipped` bytes. */
static bool rule_allows_offset(const struct offset_rule *rule, int64_t offset, int skipped)
{
	if (offset != (int32_t)offset)
		return false;
	for (int i = skipped; i < OFFSET_SIZE; i++)
		if (rule->kinds[i] != BYTE_FREE && rule->bytes[i] != (uint8_t)(offset >> 8 * i))
			return false;
	return true;
}

/* The index of the first island that ends after `address`. */
static size_t island_index(const struct island_area *area, uint64_t address)
{
	size_t low = 0, high = area->islands.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (area->islands.items[middle].address + JUMP_SIZE <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The first room from `address` to `last`, or 0. A site that is patched again gets its own back. */
static uint64_t room_in(const struct island_area *area, uint64_t address, uint64_t last,
			uint64_t site)
{
	address = MAX(address, area->start);
	last = MIN(last, area->start + area->size - sizeof(uint64_t));
	for (size_t i = island_index(area, address); i < area->islands.count && address <= last;
	     i++) {
		const struct island *island = &area->islands.items[i];

		if (address + JUMP_SIZE <= island->address ||
		    (island->address == address && island->site == site))
			break;
		address = island->address + JUMP_SIZE;
	}
	return address <= last ? address : 0;
}

static uint64_t place_in(const struct island_area *area, uint64_t site,
			 const struct offset_rule *rule)
{
	uint64_t from = site + JUMP_SIZE, address = 0;
	int64_t first = (int64_t)(area->start - from), end = first + (int64_t)area->size;
	bool is_exact = rule->kinds[0] != BYTE_FREE;

	/* The last gaps in an area are not worth a search, unless the site has no other place. */
	if (!is_exact && area->islands.count * (JUMP_SIZE + 1) > area->size)
		return 0;
	if (area->size == WIDE_AREA_SIZE && !rule->is_for_syscall)
		return 0;
	if (!rule_allows_offset(rule, first, 2) && !rule_allows_offset(rule, end - 1, 2))
		return 0;
	for (int64_t window = first & -WINDOW_SIZE; window < end && !address;
	     window += WINDOW_SIZE) {
		uint64_t lowest = from + window + (is_exact ? rule->bytes[0] : 0);

		if (rule_allows_offset(rule, window, 1))
			address = room_in(area, lowest, lowest + (is_exact ? 0 : WINDOW_SIZE - 1),
					  site);
	}
	return address;
}

/* Only a jump upward can land in the way of the heap. To give way would cost the agent. */
static bool is_in_the_way(struct task *task, struct range range, uint64_t room)
{
	struct range heap = task_space(task)->journal->heap;
	struct maps maps = { 0 };

	if (task->life != TASK_AFTER_EXEC)
		maps_read(&maps, task->tid);
	VEC_FOR_EACH (mapping, &maps.all)
		if (strcmp(mapping->path, "[heap]") == 0)
			heap.end = mapping->end;
	maps_free(&maps);
	return range_overlaps(range, (struct range){ heap.start, heap.end + room });
}

static const struct island_area *area_make(struct task *task, struct range range, uint64_t site,
					   uint64_t room)
{
	struct agent *agent = agent_of(task);
	struct island_area area = { .start = range.start, .size = range.end - range.start };

	if ((int64_t)range.start < LOWEST_ADDRESS ||
	    agent->island_areas.count == ISLAND_AREAS_MAX ||
	    journal_overlaps(task_space(task)->journal, range) ||
	    code_images_overlap(code_of(task), range) ||
	    (range.start > site && is_in_the_way(task, range, room)) ||
	    journal_map(task, area.start, area.size, PROT_READ | PROT_EXEC) != 0)
		return NULL;
	agent->changed_at = ++tracer.clock;
	VEC_PUSH(&agent->island_areas, area);
	return &agent->island_areas.items[agent->island_areas.count - 1];
}

/*
 * An area is a page as a rule. At most system calls only the offset's second byte is bound, and one
 * wide area has a window for each of them. So the area that is mapped for the loader at an exec
 * serves libc too. Later attempts vary the highest free byte.
 */
static struct range range_to_try(struct offset_rule rule, uint64_t site, unsigned attempt)
{
	bool is_wide =
		rule.is_for_syscall && rule.kinds[1] != BYTE_FREE && rule.kinds[2] == BYTE_FREE;
	uint64_t size = is_wide ? WIDE_AREA_SIZE : (uint64_t)getpagesize();
	int32_t offset;

	for (int i = OFFSET_SIZE - 1; i >= 0; i--) {
		if (rule.kinds[i] == BYTE_FREE) {
			rule.bytes[i] -= (i == 1 ? 16 : 3) * attempt;
			break;
		}
	}
	memcpy(&offset, rule.bytes, sizeof offset);
	return range_of((site + JUMP_SIZE + offset) / size * size, size);
}

uint64_t island_place(struct task *task, uint64_t site, struct offset_rule *rule)
{
	const struct agent *agent = agent_of(task);
	uint64_t address = 0, tried = 0;

	rule_fill(rule, site);
	/* The newest areas are the likeliest to have room. */
	for (size_t i = agent->island_areas.count; i-- > 0 && !address;)
		address = place_in(&agent->island_areas.items[i], site, rule);
	for (unsigned attempt = 0; attempt < ATTEMPTS && !address; attempt++) {
		struct range range = range_to_try(*rule, site, attempt);
		const struct island_area *area =
			range.start == tried
				? NULL
				: area_make(task, range, site,
					    attempt < ATTEMPTS / 2 ? GROWTH_ROOM : GROWTH_ROOM_MIN);

		address = area ? place_in(area, site, rule) : 0;
		tried = range.start;
	}
	return address;
}

static void island_note(struct island_area *area, struct island island)
{
	size_t at = island_index(area, island.address);

	VEC_PUSH(&area->islands, island);
	memmove(&area->islands.items[at + 1], &area->islands.items[at],
		(area->islands.count - 1 - at) * sizeof island);
	area->islands.items[at] = island;
}

/* A page is filled with traps as it gets its first island. */
static bool page_prepare(struct task *task, uint64_t address)
{
	struct range page = range_of(address / PAGE_BYTES * PAGE_BYTES, PAGE_BYTES);
	const struct island_area *area = island_area_at(agent_of(task), address);
	size_t first = island_index(area, page.start);

	return (first < area->islands.count && area->islands.items[first].address < page.end) ||
	       area_fill_with_traps(task, page);
}

bool island_write(struct task *task, uint64_t address, uint64_t site, uint64_t trampoline)
{
	struct stub stub = { .abi = ABI_X86_64, .address = address };

	stub_leave(&stub, trampoline);

	bool is_written = !stub.is_broken && page_prepare(task, address) &&
			  page_prepare(task, address + JUMP_SIZE - 1) &&
			  memory_poke(task, address, stub.code.bytes, JUMP_SIZE);

	stub_free(&stub);
	if (is_written && !island_site_at(task, address))
		island_note(island_area_at(agent_of(task), address),
			    (struct island){ address, site });
	return is_written;
}
