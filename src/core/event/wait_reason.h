/*
 * An ATTRIBUTE_WAIT_REASON: what a thread is waiting for, and who could end the wait. It is about
 * one thread. Whether the waits of several make a deadlock is for the reader to work out.
 */
#ifndef STRATA_EVENT_WAIT_REASON_H
#define STRATA_EVENT_WAIT_REASON_H

#include <stdbool.h>

#include "core/base/alloc.h"
#include "core/base/buf.h"
#include "core/base/cursor.h"

enum wait_kind {
	WAIT_RUNNING,
	WAIT_OTHER,  /* In a system call of no kind below. */
	WAIT_KERNEL, /* In a sleep that no signal ends. */
	WAIT_MUTEX,
	WAIT_RWLOCK_READ,
	WAIT_RWLOCK_WRITE,
	WAIT_CONDITION,
	WAIT_SEMAPHORE,
	WAIT_BARRIER,
	WAIT_JOIN,
	WAIT_FUTEX,
	WAIT_FILE_LOCK,
	WAIT_READ,
	WAIT_WRITE,
	WAIT_ACCEPT,
	WAIT_CONNECT,
	WAIT_OPEN,
	WAIT_POLL,
	WAIT_CHILD,
	WAIT_SLEEP,
	WAIT_SIGNAL,
	WAIT_KINDS
};

/* Whether it is on a lock, or on anything else that threads use to wait for each other. */
static inline bool wait_reason_is_on_lock(enum wait_kind kind)
{
	return kind >= WAIT_MUTEX && kind <= WAIT_FILE_LOCK;
}

/* A thread, or if `tid` is 0, any of the `threads` threads of a process. */
struct blocker {
	int32_t pid, tid, threads;
	char name[16];
};

/* All zero is a running thread. The texts are untrusted. */
struct wait_reason {
	struct thread_activity {
		enum wait_kind kind;
		bool is_timed;
		bool is_stopped;  /* By a signal. */
		bool is_closed;   /* Nobody but the blockers can end it. */
		bool is_orphaned; /* It is for a lock whose owner is gone. */
	} state;
	VEC(struct blocker) blockers;
	struct buf call;   /* The system call's name. */
	struct buf object; /* A variable, an address or descriptors. */
	struct buf note;   /* What else is known, or why the blockers are not. */
	struct buf doubt;  /* Why a closed wait may end all the same. */
};

void wait_reason_pack(const struct wait_reason *reason, struct buf *out);

/* Fills an empty `reason`, whose texts can then be read as C strings. False at damage. */
bool wait_reason_unpack(struct wait_reason *reason, struct cursor in);
void wait_reason_free(struct wait_reason *reason);

#endif
