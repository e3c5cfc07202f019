/*
 * Works out what a frozen thread was waiting for, from the system call that it was woken from.
 *
 * Threads don't stop at the same instant, so what one waited for may have come about before the
 * last of them did. A wait counts as closed only if its cause is seen to hold still.
 */
#ifndef STRATA_LIVE_WAITS_BLOCKED_H
#define STRATA_LIVE_WAITS_BLOCKED_H

#include "capture/ptrace/task.h"
#include "core/event/wait_reason.h"

struct blocked {
	struct task *task;
	enum abi abi;
	const char *call;
	uint64_t args[SYSCALL_ARGUMENTS];
	struct wait_reason wait_reason;
};

/* Appends an ATTRIBUTE_WAIT_REASON. */
void blocked_tell(struct task *task, struct buf *answer);

/* Each fills in the wait reason of a family of calls. */
void blocked_on_futex(struct blocked *blocked);
void blocked_on_descriptor(struct blocked *blocked);
void blocked_on_poll(struct blocked *blocked);
void blocked_on_select(struct blocked *blocked);
void blocked_on_epoll(struct blocked *blocked);
void blocked_on_flock(struct blocked *blocked);
void blocked_on_fcntl(struct blocked *blocked);

/* Adds `fd 3 (pipe:[1234])` to the object. */
void blocked_name_descriptor(struct blocked *blocked, int fd);

/* The first reason is kept. */
void blocked_doubt(struct blocked *blocked, const char *reason);

#endif
