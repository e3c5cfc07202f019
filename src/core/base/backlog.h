/*
 * Writing to a file that may block: a pipe, a socket or a terminal. A write waits for as long as
 * the policy lets it. What is left then joins that file's *backlog* in memory, which goes out ahead
 * of anything later. Descriptors may be shared with the program, so none is made non-blocking.
 */
#ifndef STRATA_BASE_BACKLOG_H
#define STRATA_BASE_BACKLOG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * `may_wait` is asked, at each tick of core/base/tick.h, about a write that has made no progress
 * for `blocked_ns`. It must not write. Without a policy, writes wait for good.
 */
void backlog_set_policy(bool (*may_wait)(int fd, uint64_t blocked_ns));

/* Returns 0 if all is written or kept, or else a negative errno. */
int backlog_write(int fd, const char *bytes, size_t size);

/* Writes for as long as the policy allows. Returns 0, or a failed file's negative errno. */
int backlog_drain(void);

/* The bytes that wait, for all files. */
size_t backlog_size(void);

void backlog_discard(void);

#endif
