/*
 * A FACT_STALL: what a thread is waiting for, and who could end the wait. It is about one thread.
 * Whether the waits of several make a deadlock is for the reader to work out.
 */
#ifndef STRATA_EVENT_STALL_H
#define STRATA_EVENT_STALL_H

#include <stdbool.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/cursor.h"

enum stall_kind {
	STALL_RUNNING,
	STALL_OTHER,  /* In a system call of no kind below. */
	STALL_KERNEL, /* In a sleep that no signal ends. */
	STALL_MUTEX,
	STALL_RWLOCK_READ,
	STALL_RWLOCK_WRITE,
	STALL_CONDITION,
	STALL_SEMAPHORE,
	STALL_BARRIER,
	STALL_JOIN,
	STALL_FUTEX,
	STALL_FILE_LOCK,
	STALL_READ,
	STALL_WRITE,
	STALL_ACCEPT,
	STALL_CONNECT,
	STALL_OPEN,
	STALL_POLL,
	STALL_CHILD,
	STALL_SLEEP,
	STALL_SIGNAL,
	STALL_KINDS
};

/* Whether it is on a lock, or on anything else that threads use to wait for each other. */
static inline bool stall_is_on_lock(enum stall_kind kind)
{
	return kind >= STALL_MUTEX && kind <= STALL_FILE_LOCK;
}

/* A thread, or if `tid` is 0, any of the `threads` threads of a process. */
struct party {
	int32_t pid, tid, threads;
	char name[16];
};

/* All zero is a running thread. The texts are untrusted. */
struct stall {
	struct stall_state {
		enum stall_kind kind;
		bool is_timed;
		bool is_stopped;  /* By a signal. */
		bool is_closed;   /* Nobody but the parties can end it. */
		bool is_orphaned; /* It is for a lock whose owner is gone. */
	} state;
	VEC(struct party) parties;
	struct buf call;   /* The system call's name. */
	struct buf object; /* A variable, an address or descriptors. */
	struct buf note;   /* What else is known, or why the parties are not. */
	struct buf doubt;  /* Why a closed wait may end all the same. */
};

void stall_pack(const struct stall *stall, struct buf *out);

/* Fills an empty `stall`, whose texts can then be read as C strings. False at damage. */
bool stall_unpack(struct stall *stall, struct cursor in);
void stall_free(struct stall *stall);

#endif
