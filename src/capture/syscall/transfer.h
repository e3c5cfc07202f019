/*
 * Works out the arguments with which a call moves the rest of its data. The program's own iovec
 * and msghdr are never changed, since other threads may be using them. Where the rest begins within
 * a vector's element, that element's rest goes first, as a part of its own, and is described in
 * stack space that the thread does not use.
 */
#ifndef STRATA_SYSCALL_TRANSFER_H
#define STRATA_SYSCALL_TRANSFER_H

#include "capture/syscall/blocking.h"

/* Whether the call, which has moved `restart->done` bytes, has more to move and can be made to. */
bool transfer_has_rest(struct task *task, const struct restart *restart);

/* Whether such a call waits on this object until all has moved, so that only a wake-up cuts it. */
bool transfer_would_wait(struct task *task, const struct restart *restart,
			 const struct wait_state *wait);

/*
 * At the entry of the call that is made again: gives it the arguments of the next part. Returns
 * that part's size, or 0 if the program's memory no longer describes one.
 */
uint64_t transfer_aim(struct task *task);

/*
 * At any exit of the call: adds what it has moved to `restart->done`, and gives the program's own
 * arguments back. Returns whether it was made for a part, and has moved all of that.
 */
bool transfer_account(struct task *task, int64_t result);

/* At a call's first entry: recvmsg's room for ancillary data, if a later part may need it. */
uint64_t transfer_control_size(struct task *task, const struct restart *restart);

#endif
