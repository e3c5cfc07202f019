/*
 * What a tracee's descriptor is, beyond its path. Each appends an attribute and returns 0, or an
 * errno.
 */
#ifndef STRATA_REMOTE_DESCRIPTOR_H
#define STRATA_REMOTE_DESCRIPTOR_H

#include "capture/ptrace/task.h"
#include "capture/remote/socket.h"
#include "fd_facts.h"

/* The two ends of a local stream or sequence of packets. It is all zero for other descriptors. */
struct local_link {
	uint32_t inode, peer_inode;
};

int descriptor_tell_netlink(const struct task *task, int fd, struct buf *answer);
int descriptor_tell_detail(const struct task *task, int fd, struct buf *answer,
			   struct local_link *link);
int descriptor_tell_socket(const struct task *task, int fd, struct buf *answer);
int descriptor_tell_watches(const struct task *task, int fd, struct buf *answer, size_t room);
int descriptor_tell_all_sockets(const struct task *task, struct buf *answer, size_t room);

/* These append the ATTRIBUTE_FD_DETAIL of what is known already. */
void descriptor_add_device(struct buf *detail, const struct device_facts *device);
void descriptor_add_socket(struct buf *detail, const struct socket_info *info, uint32_t peer_inode);

bool descriptor_is_pipe(const struct task *task, int fd);
bool descriptor_is_netlink(const struct task *task, int fd);

/* A copy for the caller to close, or -1. Where pidfd_getfd is denied, only a pipe has one. */
int descriptor_borrow(const struct task *task, int fd);

/* An option at SOL_SOCKET of such a copy, or -1. */
int32_t descriptor_option(int copy, int option);

#endif
