#include "capture/patch/stacks.h"

#include <sys/mman.h>

#include "capture/patch/agent.h"
#include "capture/patch/frame_lessons.h"
#include "capture/patch/plans.h"
#include "capture/patch/rings.h"
#include "capture/probe/attributes.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/journal.h"
#include "capture/remote/memory.h"
#include "capture/symbols/frame_entry.h"
#include "core/base/intern.h"
#include "core/event/stack.h"

#define IN_FRAMES(member) (AGENT_FRAMES + offsetof(struct frame_table, member))

_Static_assert(AGENT_FRAMES + sizeof(struct frame_table) <= AGENT_LIFELINE, "the table has room");

/* Code that is compiled as the program runs has ever new frames. Past this, they take stops. */
enum { NUMBERS_MAX = 1 << 18 };

struct frame_mirror {
	uint64_t edition;
	uint64_t changed_at; /* By tracer.clock. */
	uint32_t count;
	uint16_t slots[FRAME_SLOTS];
	uint64_t keys[FRAME_ENTRIES]; /* Each entry's frame_key.
				       */
};

/* The bytes that each number stands for. */
static struct intern numbered;

static struct frame_mirror *mirror_of(const struct task *task)
{
	return task_space(task)->agent ? task_space(task)->agent->frames : NULL;
}

bool stacks_install(struct task *task)
{
	/* Bit 55 of an address says what takes the place of its signature: here, zeros. */
	uint64_t ip_mask = CALL_PUSHES ? UINT64_MAX : address_unsigned(UINT64_MAX >> 9);

	if (!plans_needs()->stacks)
		return true;
	if (journal_map(task, AGENT_FRAMES, roundup(sizeof(struct frame_table), 0x10000),
			PROT_READ | PROT_WRITE) != 0)
		return false;
	agent_of(task)->frames = xcalloc(1, sizeof(struct frame_mirror));
	return memory_poke(task, IN_FRAMES(ip_mask), &ip_mask, sizeof ip_mask);
}

/* A walk that is under way meanwhile sees another edition at its end, and declines. */
static void table_empty(struct task *task, struct frame_mirror *mirror)
{
	mirror->count = 0;
	mirror->changed_at = ++tracer.clock;
	memset(mirror->slots, 0, sizeof mirror->slots);
	mirror->edition += 2;
	memory_poke(task, IN_FRAMES(edition), &(uint64_t){ mirror->edition - 1 }, sizeof(uint64_t));
	__atomic_thread_fence(__ATOMIC_RELEASE);
	if (!memory_poke(task, IN_FRAMES(slots), mirror->slots, sizeof mirror->slots))
		return;
	__atomic_thread_fence(__ATOMIC_RELEASE);
	memory_poke(task, IN_FRAMES(edition), &mirror->edition, sizeof mirror->edition);
}

void stacks_fork(struct task *child, const struct task *parent)
{
	const struct frame_mirror *from = mirror_of(parent);

	if (!from)
		return;

	struct frame_mirror *mirror = xmalloc(sizeof *mirror);

	memcpy(mirror, from,
	       offsetof(struct frame_mirror, keys) + from->count * sizeof *from->keys);
	agent_of(child)->frames = mirror;
	/* Another thread's stop may have changed the table before or after the kernel copied it. */
	if (from->changed_at > parent->resumed_at)
		table_empty(child, mirror);
}

/* The slot that has that entry, or else the free one that it would get. */
static uint32_t slot_find(const struct frame_mirror *mirror, uint64_t key)
{
	uint32_t slot = frame_first_slot(key / ARRIVAL_COUNT);

	while (mirror->slots[slot] && mirror->keys[mirror->slots[slot] - 1] != key)
		slot = (slot + 1) % FRAME_SLOTS;
	return slot;
}

static bool entry_make(const struct walked_frame *walked, struct frame_entry *entry)
{
	static struct buf shown;

	shown.size = 0;
	if (numbered.texts.count == NUMBERS_MAX || !frame_entry_make(walked, entry, &shown))
		return false;
	entry->number = intern_add(&numbered, shown.bytes, shown.size);
	return true;
}

/* The entries that the mirror has, and the table is yet to get. */
static VEC(struct frame_entry) unwritten;

static bool mirror_has(const struct frame_mirror *mirror, uint64_t address, enum arrival arrival)
{
	return mirror->slots[slot_find(mirror, frame_key(address, arrival))];
}

static void mirror_add(struct frame_mirror *mirror, struct frame_entry entry)
{
	uint64_t key = frame_key(entry.address, entry.arrival);
	uint32_t slot = slot_find(mirror, key);

	if (mirror->slots[slot])
		return;
	mirror->keys[mirror->count++] = key;
	mirror->slots[slot] = mirror->count;
	VEC_PUSH(&unwritten, entry);
}

/* Half of a slot's store would name an earlier entry or none, which is harmless. */
static void table_catch_up(struct task *task, struct frame_mirror *mirror)
{
	enum { FEW_SLOTS = 32 };
	size_t count = unwritten.count, first = mirror->count - count;

	if (!count)
		return;
	unwritten.count = 0;
	mirror->changed_at = ++tracer.clock;
	if (!memory_poke(task, IN_FRAMES(entries) + first * sizeof *unwritten.items,
			 unwritten.items, count * sizeof *unwritten.items))
		return;
	__atomic_thread_fence(__ATOMIC_RELEASE);
	if (count > FEW_SLOTS) {
		memory_poke(task, IN_FRAMES(slots), mirror->slots, sizeof mirror->slots);
		return;
	}
	for (size_t i = first; i < mirror->count; i++) {
		uint32_t slot = slot_find(mirror, mirror->keys[i]);

		memory_poke(task, IN_FRAMES(slots) + slot * sizeof *mirror->slots,
			    &mirror->slots[slot], sizeof *mirror->slots);
	}
}

/* A mirror that has an image's first lesson has been given the others. They leave room for a walk.
 */
static void lessons_teach(struct frame_mirror *mirror, const struct walked_frame *walked)
{
	size_t count;
	const struct frame_entry *lessons = frame_lessons_for(walked, &count);
	uint64_t start = walked->mapping->start;

	if (!count || mirror->count + count + STACK_FRAMES_MAX > FRAME_ENTRIES ||
	    mirror_has(mirror, start + lessons->address, lessons->arrival))
		return;
	for (size_t i = 0; i < count; i++) {
		struct frame_entry entry = lessons[i];

		entry.address += start;
		mirror_add(mirror, entry);
	}
}

static void frame_teach(struct frame_mirror *mirror, const struct walked_frame *walked)
{
	bool is_syscall = walked->arrival == ARRIVAL_AFTER_SYSCALL;
	struct frame_entry entry = { .address = walked->ip -
						(is_syscall ? SYSCALL_INSTRUCTION_SIZE : 0) };

	if (mirror_has(mirror, entry.address, walked->arrival))
		return;
	lessons_teach(mirror, walked);
	if (!entry_make(walked, &entry))
		return;
	mirror_add(mirror, entry);
	frame_lessons_add(walked, entry);
}

void stacks_teach(struct task *task)
{
	struct frame_mirror *mirror = mirror_of(task);
	size_t count;

	if (!mirror || agent_of(task)->refusal)
		return;

	const struct walked_frame *walked = unwinder_last_walk(task_space(task)->stacks, &count);

	if (mirror->count + count > FRAME_ENTRIES)
		table_empty(task, mirror);
	for (size_t i = 0; i < count; i++)
		frame_teach(mirror, &walked[i]);
	table_catch_up(task, mirror);
}

void stacks_hit_declined(struct task *task)
{
	struct buf stack = { 0 };

	if (task->ring && task->ring->progress.decline == DECLINE_STACK &&
	    attributes_tell_stack(task, &stack))
		stacks_teach(task);
	buf_free(&stack);
}

/* A return address may lie just past the end of its code. */
static void range_forget(struct task *task, struct frame_mirror *mirror, uint64_t start,
			 uint64_t size)
{
	struct range range = range_of(start, roundup(size, PAGE_BYTES));

	for (uint32_t i = 0; i < mirror->count; i++) {
		uint64_t key = mirror->keys[i];

		if (range_holds(range,
				key / ARRIVAL_COUNT - (key % ARRIVAL_COUNT == ARRIVAL_AFTER_CALL)))
			table_empty(task, mirror);
	}
}

void stacks_syscall_exited(struct task *task, int64_t result)
{
	struct frame_mirror *mirror = mirror_of(task);
	const uint64_t *args = task->syscall.args;
	enum policy policy = task->syscall.policy;

	if (!mirror || result < 0)
		return;
	if (policy == POLICY_MUNMAP || policy == POLICY_MREMAP)
		range_forget(task, mirror, args[0], args[1]);
	if (policy == POLICY_MMAP || policy == POLICY_MREMAP)
		range_forget(task, mirror, result, args[policy == POLICY_MMAP ? 1 : 2]);
}

void stacks_expand(struct cursor numbers, bool is_cut, struct buf *stack)
{
	for (uint32_t number; cursor_copy(&numbers, &number, sizeof number);) {
		if (number >= numbered.texts.count) {
			stack_add_cut(stack,
				      "the program overwrote the memory that held its stack");
			return;
		}
		buf_add(stack, numbered.texts.items[number]->bytes,
			numbered.texts.items[number]->size);
	}
	if (is_cut)
		stack_add_cut(stack, TOO_MANY_FRAMES);
}
