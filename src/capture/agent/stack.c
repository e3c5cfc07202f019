/*
 * Walks the thread's stack by the frame table (frame_table.h). It takes the same steps as the
 * tracer's walk in capture/symbols/unwind.c, and declines wherever that one would have to think.
 */
#include "capture/agent/agent.h"
#include "frame_table.h"

/* The frame that the walk has reached. */
struct walk {
	uint64_t address;
	enum arrival arrival;
	uint64_t bases[BASE_COUNT];
};

static const struct frame_entry *entry_find(const struct frame_table *table,
					    const struct walk *walk)
{
	uint32_t slot = frame_first_slot(walk->address);

	for (uint32_t tries = 0; tries < FRAME_SLOTS; tries++) {
		uint16_t named = __atomic_load_n(&table->slots[(slot + tries) % FRAME_SLOTS],
						 __ATOMIC_ACQUIRE);
		const struct frame_entry *entry = &table->entries[(named - 1U) % FRAME_ENTRIES];

		if (!named)
			break;
		if (entry->address == walk->address && entry->arrival == walk->arrival)
			return entry;
	}
	return NULL;
}

static uint64_t rule_follow(const struct walk *walk, struct short_rule rule)
{
	uint64_t value = walk->bases[rule.base < BASE_COUNT ? rule.base : BASE_ZERO] + rule.offset;

	return rule.is_loaded ? word_at(value) : value;
}

/* Moves to the caller. Returns false if the frame is its own caller. */
static bool walk_step(struct walk *walk, const struct frame_entry *entry, uint64_t ip_mask)
{
	walk->bases[BASE_CFA] = rule_follow(walk, entry->rules.cfa);

	uint64_t ip = rule_follow(walk, entry->rules.ip) & ip_mask;
	uint64_t sp = rule_follow(walk, entry->rules.sp), fp = rule_follow(walk, entry->rules.fp);
	bool has_moved = ip != walk->address || sp != walk->bases[BASE_SP];

	walk->bases[BASE_SPARE] = rule_follow(walk, entry->rules.spare);
	walk->bases[BASE_SP] = sp;
	walk->bases[BASE_FP] = fp;
	walk->address = ip;
	walk->arrival = entry->callers_arrival;
	return has_moved;
}

/* Returns how many frames there are, but at most one more than it stores; or 0 if it can't tell. */
static uint32_t walk_run(const struct frame_table *table, struct walk *walk, uint32_t *numbers)
{
	for (uint32_t count = 0; count < STACK_FRAMES_MAX;) {
		const struct frame_entry *entry = entry_find(table, walk);

		if (!entry)
			return 0;
		numbers[count++] = entry->number;
		if (entry->is_last)
			return count;
		if (!walk_step(walk, entry, table->ip_mask))
			return 0;
		if (entry->ends_at_zero && !walk->address)
			return count;
	}
	return STACK_FRAMES_MAX + 1;
}

bool stack_record(struct record_out *out)
{
	const struct frame_table *table = pointer_to(AGENT_FRAMES);
	struct thread_state *thread = out->thread;
	const uint64_t *regs = thread->progress.regs;
	const struct hook *hook = &tables()->hooks[thread->progress.hook];
	struct walk walk = { hook->address,
			     hook->flags & HOOK_SYSCALL ? ARRIVAL_AFTER_SYSCALL : ARRIVAL_EXACT,
			     { [BASE_SP] = stack_pointer(thread),
			       [BASE_FP] = regs[abi_registers(ABI_NATIVE)->fp],
			       [BASE_SPARE] = regs[frame_spare_register()] } };
	uint32_t *numbers = (uint32_t *)chunk_bytes(out);

	if (!require(thread, DECLINE_ROOM,
		     chunk_room(out) >= (int64_t)(STACK_FRAMES_MAX * sizeof *numbers)))
		return false;

	uint64_t edition = __atomic_load_n(&table->edition, __ATOMIC_ACQUIRE);
	uint32_t count = edition % 2 ? 0 : walk_run(table, &walk, numbers);
	bool is_cut = count > STACK_FRAMES_MAX;

	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (!require(thread, DECLINE_STACK,
		     count && edition == __atomic_load_n(&table->edition, __ATOMIC_RELAXED)))
		return false;
	chunk_close(out, CHUNK_FRAMES, AT_ENTRY, is_cut, (count - is_cut) * sizeof *numbers);
	return true;
}
