/*
 * Descriptors' details (-yy) on the fast path, from the tracer's side: it fills each space's peer
 * table, and turns the facts in a record into an ATTRIBUTE_FD_DETAIL. See fd_facts.h.
 */
#ifndef STRATA_PATCH_DETAILS_H
#define STRATA_PATCH_DETAILS_H

#include "capture/remote/descriptor.h"
#include "core/base/cursor.h"

/* Maps the table along with the agent, if details are wanted. Returns false if that fails. */
bool details_install(struct task *task);

/* Whether the task's seccomp filters let the agent make all the calls that details take. */
bool details_are_allowed(const struct task *task);

/* Gives the agent what has just been learned of that descriptor at the task's stop. */
void details_teach(struct task *task, int fd, struct local_link link);

/* Each appends the detail that a CHUNK_DEVICE or a CHUNK_SOCKET stands for, unless it is damaged.
 */
void details_expand_device(struct cursor facts, struct buf *detail);
void details_expand_socket(struct cursor facts, struct buf *detail);

#endif
