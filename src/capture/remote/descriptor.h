/*
 * What a tracee's descriptor is, beyond its path. Each appends an attribute and returns 0, or an
 * errno.
 */
#ifndef STRATA_REMOTE_DESCRIPTOR_H
#define STRATA_REMOTE_DESCRIPTOR_H

#include "capture/ptrace/task.h"

int descriptor_tell_netlink(const struct task *task, int fd, struct buf *answer);
int descriptor_tell_detail(const struct task *task, int fd, struct buf *answer);
int descriptor_tell_socket(const struct task *task, int fd, struct buf *answer);
int descriptor_tell_watches(const struct task *task, int fd, struct buf *answer, size_t room);
int descriptor_tell_all_sockets(const struct task *task, struct buf *answer, size_t room);

bool descriptor_is_pipe(const struct task *task, int fd);
bool descriptor_is_netlink(const struct task *task, int fd);

/* A copy for the caller to close, or -1. Where pidfd_getfd is denied, only a pipe has one. */
int descriptor_borrow(const struct task *task, int fd);

/* An option at SOL_SOCKET of such a copy, or -1. */
int32_t descriptor_option(int copy, int option);

#endif
