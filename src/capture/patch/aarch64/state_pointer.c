/*
 * A thread's state pointer is a key in a hash table: see capture/agent/aarch64/layout.h. A thread
 * state is in the table only while no other thread of its space can have its key. A new thread may
 * have its parent's, so it claims the value of its thread pointer before it first runs. Any other
 * key is learned when a thread fails to find it.
 */
#include "capture/patch/aarch64/state_pointer.h"

#include <stdlib.h>

#include "capture/agent/aarch64/layout.h"
#include "capture/arch/aarch64/encoding.h"
#include "capture/patch/agent.h"
#include "capture/remote/memory.h"

#define OP_SET_THREAD_POINTER 0xd51bd040U /* msr tpidr_el0, x0 */

const char state_pointer_conflict[] = "the program moves its thread pointer itself";

static size_t module_count_moves(const struct module *module)
{
	const struct image_code *sections;
	size_t moves = 0;

	for (size_t i = image_code(module->image, &sections); i-- > 0;)
		for (size_t at = 0; at + WORD_SIZE <= sections[i].size; at += WORD_SIZE)
			moves += word_of(sections[i].bytes + at) >> 5 == OP_SET_THREAD_POINTER >> 5;
	return moves;
}

/*
 * A loader, or the libc in a static program, sets it once at the start. glibc's has two ways there.
 */
bool state_pointer_is_moved_by_code(const struct module *module)
{
	size_t at_start = module->is_main ? 1 : 2;

	return module_count_moves(module) > (image_is_static(module->image) ? at_start : 0);
}

bool state_pointer_is_wanted_by_call(const struct syscall *syscall)
{
	(void)syscall;
	return false;
}

static uint64_t bucket_of(uint64_t key)
{
	return AGENT_CODE + BUCKETS_OFFSET +
	       (key * KEY_MULTIPLIER >> (64 - BUCKET_BITS)) * sizeof key;
}

typedef VEC(const struct ring *) ring_vec;

/* A vfork child is left out, since its parent runs again before we hear that it has gone. */
static bool has_key_to_itself(const struct ring *ring, const ring_vec *rivals)
{
	if (!ring->has_thread_state || ring->key == (uint64_t)NO_KEY || ring->task->vfork.is_child)
		return false;
	VEC_FOR_EACH (rival, rivals)
		if (*rival != ring &&
		    ((*rival)->key == ring->key || (*rival)->thread_pointer == ring->key))
			return false;
	return true;
}

/* Other threads may be on their way through it. At worst they find no thread state, and decline. */
static void bucket_write(struct task *through, uint64_t bucket)
{
	ring_vec rivals = { 0 };
	uint64_t first = 0;

	SPACE_FOR_EACH_TASK (task, task_space(through))
		if (task->ring && (bucket_of(task->ring->key) == bucket ||
				   bucket_of(task->ring->thread_pointer) == bucket))
			VEC_PUSH(&rivals, task->ring);
	VEC_FOR_EACH (ring, &rivals) {
		uint64_t thread_state = ring_thread_state(*ring), links[] = { (*ring)->key, first };

		if (bucket_of((*ring)->key) == bucket && has_key_to_itself(*ring, &rivals) &&
		    memory_poke(through, thread_state + THREAD_LINKS, links, sizeof links))
			first = thread_state;
	}
	memory_poke(through, bucket, &first, sizeof first);
	free(rivals.items);
}

/* Two buckets can change: that of the key, and that of the thread pointer. */
static void buckets_write(struct task *through, uint64_t key, uint64_t thread_pointer)
{
	if (!agent_of(through)->is_installed)
		return;
	bucket_write(through, bucket_of(key));
	if (thread_pointer != key)
		bucket_write(through, bucket_of(thread_pointer));
}

void state_pointer_learn(struct task *task, uint64_t key)
{
	struct ring *ring = task->ring;
	uint64_t old_key = ring->key, old_pointer = ring->thread_pointer;

	ring->key = key;
	ring->thread_pointer = regs_thread_pointer(task_regs(task), task->tid);
	if (key == old_key && ring->thread_pointer == old_pointer)
		return;
	buckets_write(task, old_key, old_pointer);
	buckets_write(task, key, ring->thread_pointer);
}

void state_pointer_start(struct task *task)
{
	struct ring *ring = task->ring;

	ring->key = ring->thread_pointer = regs_thread_pointer(task_regs(task), task->tid);
}

/* No register holds anything of ours. */
bool state_pointer_update(struct task *task, bool is_wanted)
{
	(void)task;
	(void)is_wanted;
	return true;
}

bool state_pointer_has_faulted(struct task *task, const siginfo_t *info)
{
	(void)task;
	(void)info;
	return false;
}

void state_pointer_fill(const struct ring *ring, struct thread_state *thread_state)
{
	(void)ring;
	thread_state->links[0] = NO_KEY;
}

void state_pointer_publish(struct task *through, const struct ring *ring)
{
	buckets_write(through, ring->key, ring->thread_pointer);
}

/* The child starts with this thread's pointer, and in Go with its m. */
void state_pointer_renew(struct task *task)
{
	state_pointer_learn(task, regs_thread_pointer(task_regs(task), task->tid));
}

void state_pointer_drop(struct task *task)
{
	struct ring *ring = task->ring;
	uint64_t key = ring->key, thread_pointer = ring->thread_pointer;

	ring->key = ring->thread_pointer = NO_KEY;
	SPACE_FOR_EACH_TASK (other, task_space(task)) {
		if (other != task && other->life != TASK_EXITING) {
			buckets_write(other, key, thread_pointer);
			return;
		}
	}
}
