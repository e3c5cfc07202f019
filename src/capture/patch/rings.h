/*
 * One thread's state and ring, from the tracer's side.
 *
 * A ring is armed while the tracer polls it. One that has been idle is disarmed by taking its room
 * away, so the thread's next call declines into a stop. That is how an idle tracee costs nothing.
 */
#ifndef STRATA_PATCH_RINGS_H
#define STRATA_PATCH_RINGS_H

#include "capture/patch/record.h"
#include "capture/ptrace/task.h"
#include "core/base/alloc.h"
#include "ring.h"

struct ring {
	struct task *task;
	size_t thread_slot;
	bool has_thread_state;
	uint64_t key, thread_pointer; /* For a machine whose state pointer is a key. */
	enum { RING_ASLEEP, RING_ARMED, RING_DROWSY } watch;
	struct thread_progress progress; /* As last read. */
	struct thread_settings settings; /* As last read or written. */
	uint64_t tail, head;
	uint64_t tail_at_stop; /* The thread's latest. */
	uint64_t last_ticks;   /* Of the last record that was passed on. */
	uint64_t active_ns;
	struct buf window; /* A copy of the records from `tail` on, */
	size_t window_at;  /* starting here. */

	enum { ASKS_UNKNOWN, ASKS_ALLOWED, ASKS_FORBIDDEN } asks;
	bool awaits_stop; /* Its next system call is to be made with stops. */
	bool has_had_dispatch;
	enum {
		LEFT_NOT,
		LEFT_QUIETLY,
		LEFT_PROBE,
		LEFT_SYSCALL
	} left; /* The agent, at this stop. */
	uint32_t left_hook;
	bool has_fault_due;   /* Then those two hold until its signal comes. */
	bool has_unmade_call; /* Its entry is shown, but a signal came before it was made. */
	uint64_t rewound_ip, rewound_number; /* Of a call that may be wound back. */
};

/* The rings that are not asleep. */
extern struct ring_list {
	VEC(struct ring *) all;
} watched_rings;

uint64_t ring_thread_state(const struct ring *ring);

/* Gives the stopped task a thread slot. Returns false if there is none left. */
bool ring_assign(struct task *task);
void ring_free(struct task *task);

/*
 * The first maps and fills in the stopped task's thread state. The second does so for all the
 * threads of its space.
 */
bool ring_furnish(struct task *task);
bool rings_furnish(struct task *task);

/* Maps the rings of a new image's thread and of its first vfork child, ahead of their use. */
void rings_map_first(struct task *task);

/* Calls `change` for each thread of the task's process. They may be running. */
void rings_change(const struct task *task, void (*change)(struct ring *ring));

/* Reads the thread's progress and settings, and with them the head. */
bool ring_read_progress(struct ring *ring);

/* These are for a stopped thread. It gets its room when it is next told how to behave. */
void ring_arm(struct ring *ring);
void ring_set_pending(struct ring *ring, uint64_t slot, uint64_t return_address, bool is_open);
void ring_set_decline(struct ring *ring, enum decline why); /* And it is not busy. */
void ring_configure(struct ring *ring, uint64_t mode, uint64_t errno_offset);

/* Gives the stopped thread's process the signal actions that the agent has noted. */
void ring_take_actions(struct ring *ring);

/* This can be used while the thread runs. */
void ring_set_mode(struct ring *ring, uint64_t mode);

/* One step toward sleep, for a ring that has been drained and idle. */
void ring_lull(struct ring *ring);

/* The record at the tail, or NULL if there is none before the head. *is_damaged tells why. */
const struct ring_record *ring_fetch(struct ring *ring, bool *is_damaged);

/* The window's records from the tail on. */
static inline struct cursor ring_window(const struct ring *ring)
{
	return (struct cursor){ (const uint8_t *)ring->window.bytes + ring->window_at,
				ring->window.size - ring->window_at };
}

/* The same, up to the end of the tail's lap. */
static inline struct cursor ring_window_in_lap(const struct ring *ring)
{
	struct cursor records = ring_window(ring);

	records.left = MIN(records.left, RING_SIZE - ring->tail % RING_SIZE);
	return records;
}

static inline const struct ring_record *ring_peek(struct ring *ring, bool *is_damaged)
{
	struct cursor records = ring_window(ring);
	const struct ring_record *record = record_take(&records);

	return record ? record : ring_fetch(ring, is_damaged);
}

/* Moves the tail past a record of the window, which begins in the tail's lap. */
static inline void ring_consume(struct ring *ring, const struct ring_record *record)
{
	size_t end = (const char *)record + record->size - ring->window.bytes;

	ring->tail = ring_advance(ring->tail, end - ring->window_at);
	ring->window_at = ring->tail % RING_SIZE ? end : ring->window.size;
}

/* When the thread's last agent call was left to a stop, or 0 if it was not. */
uint64_t ring_declined_ticks(struct ring *ring);

#endif
