/*
 * The agent runs inside the tracee, with no libc, thread-local storage or descriptor. It writes a
 * record after the ring's head, and publishes it with one store. Until then it has changed nothing
 * that matters, so the tracer may abort it at any instruction: for a signal, or for a bad
 * address. When unsure it declines, and the tracer gets a stop.
 */
#ifndef STRATA_AGENT_AGENT_H
#define STRATA_AGENT_AGENT_H

#include "capture/agent/native.h"
#include "capture/agent/run_plan.h"

#pragma GCC visibility push(hidden)

/* Labels in entry.S that a thread can be sent on to. */
extern const char agent_syscall[], agent_trap[];

/* Each returns where the thread goes on. */
uint64_t agent_enter(struct thread_state *thread);
uint64_t agent_leave(struct thread_state *thread);
uint64_t syscall_enter(struct thread_state *thread, const struct hook *hook);
uint64_t probe_hit(struct thread_state *thread, const struct hook *hook);

/* These run on the thread's own stack, and may be entered again by a signal's handler. */
void orphan_undo(void);
uint64_t orphan_way_back(uint32_t hook_index);
_Noreturn void orphan_end(void);

void knock(const struct thread_state *thread);
long fd_path_read(int fd, uint8_t *into, size_t size);

static inline uint64_t stack_pointer(const struct thread_state *thread)
{
	return thread->progress.regs[abi_registers(ABI_NATIVE)->sp];
}

static inline const struct agent_tables *tables(void)
{
	return pointer_to(AGENT_TABLES);
}

static inline bool keeper_is_gone(void)
{
	return !__atomic_load_n((const uint32_t *)pointer_to(tables()->undoing.lifeline),
				__ATOMIC_RELAXED);
}

static inline const struct plan *plan_at(uint64_t offset)
{
	return (const struct plan *)&tables()->plans[offset];
}

/* Returns `is_well`. If that is false, it notes why the call is left to a stop. */
static inline bool require(struct thread_state *thread, enum decline why, bool is_well)
{
	if (is_well)
		return true;
	thread->progress.decline = why;
	if (decline_brings_stop(why))
		thread->declined_ticks = ticks_read();
	return false;
}

/* The words at the start of a record always fit. */
enum { RECORD_WORDS_SIZE_MAX = 512 };

/* With this much room, all but the largest records fit. */
enum { RECORD_ROOM = 16 << 10 };

enum { CACHE_LINE_SIZE = 64, PREFETCH_DISTANCE = 16 * CACHE_LINE_SIZE };

/*
 * At a stop the tracer empties the whole ring while the thread sleeps, so the two would take turns,
 * and the thread would die if the keeper did. So it waits here: at first on a spare processor, and
 * then in short sleeps. A ring that is asleep has no limit.
 */
__attribute__((noinline, unused)) static int64_t
ring_await_room(const struct thread_state *thread, uint64_t head, uint64_t *began_ticks)
{
	enum { PAUSES_MAX = 16384, SLEEPS_MAX = 256, SLEEP_NS = 100000 };
	uint64_t mode = thread->settings.mode;

	for (int pauses = 0, sleeps = 0;;) {
		uint64_t limit = __atomic_load_n(&thread->settings.limit, __ATOMIC_ACQUIRE);
		int64_t room = (int64_t)(limit - head);

		if (room >= RECORD_ROOM || !limit || keeper_is_gone())
			return room;
		if (!pauses && !sleeps)
			*began_ticks = ticks_read();
		if ((mode & MODE_WAITS) && pauses++ < PAUSES_MAX)
			processor_pause();
		else if ((mode & MODE_SLEEPS) && sleeps++ < SLEEPS_MAX)
			own_syscall(__NR_nanosleep, (uintptr_t)(const uint64_t[]){ 0, SLEEP_NS }, 0,
				    0);
		else
			return room;
	}
}

/* Comes before work that may take long, such as a copy. A plain record is not worth the reading. */
static inline void record_time_work(struct ring_record *record)
{
	if (!record->ticks)
		record->ticks = ticks_read();
}

/*
 * Starts a record, or returns NULL if the ring is full or the tracer has stopped looking at it.
 * Until the commit, its `ticks` say when the agent's timed work on it began, or are 0.
 */
static inline struct ring_record *record_open(struct thread_state *thread, struct record_out *out)
{
	uint64_t head = thread->progress.commit & ~(uint64_t)STAGE_MASK;
	uint64_t began_ticks = 0;
	int64_t room = (int64_t)(__atomic_load_n(&thread->settings.limit, __ATOMIC_ACQUIRE) - head);
	struct ring_record *record = pointer_to(thread->ring + head % RING_SIZE);
	uint8_t *start = (uint8_t *)record;

	if (room < RECORD_ROOM)
		room = ring_await_room(thread, head, &began_ticks);
	if (!require(thread, DECLINE_ROOM, room >= RECORD_WORDS_SIZE_MAX)) {
		if (began_ticks)
			thread->declined_ticks = began_ticks;
		return NULL;
	}
	/* The keeper's processor has had these lines, and takes long to give them up. */
	prefetch_to_write(start + PREFETCH_DISTANCE);
	prefetch_to_write(start + PREFETCH_DISTANCE + CACHE_LINE_SIZE);
	record->ticks = began_ticks;
	out->record = record;
	out->time_work = record_time_work;
	out->next = start + sizeof(struct ring_record);
	out->end = start + (room < RECORD_SIZE_MAX ? room : RECORD_SIZE_MAX);
	out->read_fd_path = thread->settings.mode & MODE_ASKS ? fd_path_read : NULL;
	return record;
}

/* Whether those steps of a plan copy anything. */
static inline bool steps_have_work(const struct plan_step *steps)
{
	return steps->op != PLAN_END;
}

static inline void record_add(struct record_out *out, uint64_t word)
{
	*(uint64_t *)out->next = word;
	out->next += sizeof word;
}

static inline void stage_set(struct thread_state *thread, enum stage stage)
{
	__atomic_store_n(&thread->progress.commit,
			 (thread->progress.commit & ~(uint64_t)STAGE_MASK) | stage,
			 __ATOMIC_RELEASE);
}

static inline void record_commit(struct thread_state *thread, struct ring_record *record,
				 const struct record_out *out, enum stage stage)
{
	uint64_t head = thread->progress.commit & ~(uint64_t)STAGE_MASK;
	uint64_t ticks = ticks_read();

	record->size = out->next - (uint8_t *)record;
	record->work = record->ticks ? work_pack(ticks - record->ticks) : 0;
	record->ticks = ticks;
	__atomic_store_n(&thread->progress.commit, ring_advance(head, record->size) | stage,
			 __ATOMIC_RELEASE);
	/* What follows must not be seen by a tracer that finds the stage unchanged. */
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

#pragma GCC visibility pop

#endif
