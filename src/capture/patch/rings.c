#include "capture/patch/rings.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "capture/patch/agent.h"
#include "capture/patch/classes.h"
#include "capture/patch/state_pointer.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/journal.h"
#include "capture/remote/memory.h"
#include "capture/remote/trap_signal.h"
#include "core/stream/stream.h"

enum {
	STATES_AT_ONCE = 4,
	SLOTS_MAX = (AGENT_RINGS - AGENT_THREADS) / THREAD_SIZE,
	RING_MAPPING_SIZE = RING_SIZE + RECORD_SIZE_MAX,
	WINDOWS_SIZE = 8 << 20, /* For all rings together. */
	WINDOW_SIZE_MIN = 2 << 10,
	WINDOW_SIZE_MAX = RING_SIZE / 2,
};

#define IN_THREAD(ring, member) (ring_thread_state(ring) + offsetof(struct thread_state, member))

struct ring_list watched_rings;

uint64_t ring_thread_state(const struct ring *ring)
{
	return AGENT_THREADS + ring->thread_slot * THREAD_SIZE;
}

static uint64_t ring_memory(size_t slot)
{
	return AGENT_RINGS + slot * RING_STRIDE;
}

static size_t thread_slot_take(struct agent *agent)
{
	size_t slot = 0;

	while (slot < agent->thread_slots.count && agent->thread_slots.items[slot].is_taken)
		slot++;
	if (slot == agent->thread_slots.count)
		VEC_PUSH(&agent->thread_slots, (struct thread_slot){ 0 });
	agent->thread_slots.items[slot].is_taken = true;
	return slot;
}

bool ring_assign(struct task *task)
{
	task->ring = xcalloc(1, sizeof *task->ring);
	task->ring->task = task;
	task->ring->thread_slot = thread_slot_take(agent_of(task));
	buf_room(&task->ring->window, 0);
	state_pointer_start(task);
	return task->ring->thread_slot < SLOTS_MAX;
}

static void ring_sleep(struct ring *ring)
{
	VEC_FOR_EACH (watched, &watched_rings.all)
		if (*watched == ring)
			*watched = watched_rings.all.items[--watched_rings.all.count];
	ring->watch = RING_ASLEEP;
	ring->window_at = 0;
	buf_free(&ring->window);
	buf_room(&ring->window, 0);
}

void ring_free(struct task *task)
{
	struct ring *ring = task->ring;

	if (!ring)
		return;
	state_pointer_drop(task);
	ring_sleep(ring);
	agent_of(task)->thread_slots.items[ring->thread_slot].is_taken = false;
	buf_free(&ring->window);
	free(ring);
	task->ring = NULL;
}

/* Until its first stop after this, the thread declines all that is shown, and every system call. */
static bool thread_state_fill(struct task *through, struct ring *ring)
{
	struct thread_state thread_state = {
		.settings.mode = ring->task->thread.is_shown ? MODE_SHOWN : 0,
		.settings.blocked = ring->task->mask.blocked,
		.ring = ring_memory(ring->thread_slot),
	};

	ring->settings = thread_state.settings;
	classes_thread_joins(through, ring->task);
	state_pointer_fill(ring, &thread_state);
	ring->has_thread_state =
		memory_poke(through, ring_thread_state(ring), &thread_state, sizeof thread_state);
	state_pointer_publish(through, ring);
	return ring->has_thread_state;
}

static bool thread_states_map(struct task *task)
{
	struct agent *agent = agent_of(task);

	if (agent->mapped_thread_states >= agent->thread_slots.count)
		return true;

	size_t more =
		roundup(agent->thread_slots.count - agent->mapped_thread_states, STATES_AT_ONCE);

	if (journal_map(task, AGENT_THREADS + agent->mapped_thread_states * THREAD_SIZE,
			more * THREAD_SIZE, PROT_READ | PROT_WRITE) != 0)
		return false;
	agent->mapped_thread_states += more;
	agent->changed_at = ++tracer.clock;
	return true;
}

bool ring_furnish(struct task *task)
{
	return thread_states_map(task) && thread_state_fill(task, task->ring);
}

bool rings_furnish(struct task *task)
{
	if (!thread_states_map(task))
		return false;
	SPACE_FOR_EACH_TASK (other, task_space(task))
		if (other->ring && !other->ring->has_thread_state &&
		    !thread_state_fill(task, other->ring))
			return false;
	return true;
}

void rings_change(const struct task *task, void (*change)(struct ring *ring))
{
	PROCESS_FOR_EACH_TASK (other, task->process)
		if (other->ring)
			change(other->ring);
}

bool ring_read_progress(struct ring *ring)
{
	struct {
		struct thread_progress progress;
		struct thread_settings settings;
	} start;

	if (!memory_peek(ring->task, ring_thread_state(ring), &start, sizeof start))
		return false;
	/* The records up to this head are read after it. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	ring->progress = start.progress;
	ring->settings = start.settings;
	ring->head = start.progress.commit & ~(uint64_t)STAGE_MASK;
	return true;
}

/* A child gets zeros for a copy, so that a fork costs the parent no page faults. */
static bool ring_map(struct task *task, size_t index)
{
	struct thread_slot *slot = &agent_of(task)->thread_slots.items[index];
	uint64_t start = ring_memory(index);

	if (slot->ring != SLOT_BARE || !journal_can_map(task))
		return slot->ring == SLOT_MAPPED;
	if (journal_map(task, start, RING_MAPPING_SIZE, PROT_READ | PROT_WRITE) != 0) {
		slot->ring = SLOT_REFUSED;
		return false;
	}
	journal_wipe_on_fork(task);
	agent_of(task)->changed_at = ++tracer.clock;
	slot->ring = SLOT_MAPPED;
	return true;
}

void rings_map_first(struct task *task)
{
	enum { FIRST_SLOTS = 2 };

	VEC_REACH(&agent_of(task)->thread_slots, FIRST_SLOTS - 1);
	for (size_t slot = 0; slot < FIRST_SLOTS; slot++)
		ring_map(task, slot);
}

void ring_arm(struct ring *ring)
{
	if (!ring_map(ring->task, ring->thread_slot))
		return;
	if (ring->watch == RING_ASLEEP)
		VEC_PUSH(&watched_rings.all, ring);
	ring->watch = RING_ARMED;
	ring->active_ns = stream_now();
}

void ring_configure(struct ring *ring, uint64_t mode, uint64_t errno_offset)
{
	struct thread_settings settings = {
		.limit = ring->watch == RING_ARMED ? ring->tail + RING_SIZE : 0,
		.errno_offset = errno_offset,
		.mode = mode | (classes_apply_to(ring->task) ? MODE_CLASSES : 0),
		.blocked = ring->task->mask.blocked,
	};

	/* A little more room is not worth a write. */
	if (settings.limit - ring->settings.limit < RING_SIZE / 4)
		settings.limit = ring->settings.limit;
	if (memcmp(&settings, &ring->settings, sizeof settings) != 0)
		memory_poke(ring->task, IN_THREAD(ring, settings), &settings, sizeof settings);
	ring->settings = settings;
}

void ring_set_pending(struct ring *ring, uint64_t slot, uint64_t return_address, bool is_open)
{
	struct pending pending = { is_open ? slot : 0, return_address, 0, { 0 } };

	memory_poke(ring->task,
		    IN_THREAD(ring, pending) + pending_index(slot, return_address) * sizeof pending,
		    &pending, sizeof pending);
}

void ring_take_actions(struct ring *ring)
{
	struct noted_actions noted;

	if (!(ring->settings.mode & MODE_ACTIONS) ||
	    !memory_peek(ring->task, IN_THREAD(ring, actions), &noted, sizeof noted) ||
	    !noted.signals)
		return;
	for (size_t i = 0; i < TRAP_SIGNALS; i++)
		if (noted.signals >> trap_signals[i] & 1)
			memcpy(&ring->task->process->trap_actions[i],
			       noted.of[noted_action_index(trap_signals[i])], sizeof noted.of[0]);
	memory_poke(ring->task, IN_THREAD(ring, actions.signals), &(uint64_t){ 0 },
		    sizeof noted.signals);
}

void ring_set_decline(struct ring *ring, enum decline why)
{
	const uint16_t busy_and_decline[] = { 0, why };

	ring->progress.decline = why;
	ring->progress.is_busy = false;
	memory_poke(ring->task, IN_THREAD(ring, progress.is_busy), busy_and_decline,
		    sizeof busy_and_decline);
}

uint64_t ring_declined_ticks(struct ring *ring)
{
	uint64_t ticks;

	if (!decline_brings_stop(ring->progress.decline) ||
	    !memory_peek(ring->task, IN_THREAD(ring, declined_ticks), &ticks, sizeof ticks))
		return 0;
	return ticks;
}

static void setting_write(struct ring *ring, uint64_t *setting, uint64_t value)
{
	size_t offset = (char *)setting - (char *)&ring->settings;

	*setting = value;
	/* Room is given back only after its records have been read. */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	if (ring->has_thread_state)
		memory_poke(ring->task, IN_THREAD(ring, settings) + offset, &value, sizeof value);
}

void ring_set_mode(struct ring *ring, uint64_t mode)
{
	setting_write(ring, &ring->settings.mode, mode);
}

static void ring_make_room(struct ring *ring)
{
	if (ring->watch == RING_ARMED &&
	    ring->tail + RING_SIZE - ring->settings.limit >= RING_SIZE / 8)
		setting_write(ring, &ring->settings.limit, ring->tail + RING_SIZE);
}

/* A thread that saw the old limit is still in the agent, or has published by the next poll. */
void ring_lull(struct ring *ring)
{
	if (ring->watch == RING_ARMED) {
		setting_write(ring, &ring->settings.limit, 0);
		ring->watch = RING_DROWSY;
	} else if (!ring->progress.is_busy) {
		ring_sleep(ring);
	}
}

static bool window_fill(struct ring *ring, size_t size)
{
	uint64_t address = ring_memory(ring->thread_slot) + ring->tail % RING_SIZE;
	char *into = buf_room(&ring->window, size);

	if (!memory_read(ring->task, address, into, size) &&
	    !memory_peek(ring->task, address, into, size))
		return false;
	ring->window.size = size;
	return true;
}

const struct ring_record *ring_fetch(struct ring *ring, bool *is_damaged)
{
	size_t offset = ring->tail % RING_SIZE;
	uint64_t waiting = ring->head - ring->tail;
	size_t in_lap = offset + waiting < RING_SIZE ? waiting : RING_MAPPING_SIZE - offset;
	size_t share = WINDOWS_SIZE / MAX(watched_rings.all.count, 1);
	size_t size = MIN(in_lap, MAX(WINDOW_SIZE_MIN, MIN(share, WINDOW_SIZE_MAX)));

	ring->window.size = ring->window_at = 0;
	ring_make_room(ring);
	if (waiting == 0)
		return NULL;
	*is_damaged = true;
	if (waiting > RING_SIZE || size < sizeof(struct ring_record) || !window_fill(ring, size))
		return NULL;

	uint32_t first_size = ((const struct ring_record *)ring->window.bytes)->size;

	if (first_size > size) {
		ring->window.size = 0;
		if (first_size > MIN(in_lap, RECORD_SIZE_MAX) || !window_fill(ring, first_size))
			return NULL;
	}

	const struct ring_record *record = (const void *)ring->window.bytes;

	*is_damaged = record->size != first_size || first_size < sizeof *record ||
		      first_size % sizeof(uint64_t) != 0;
	return *is_damaged ? NULL : record;
}
