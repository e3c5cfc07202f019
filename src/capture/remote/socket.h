/*
 * What a tracee's socket is, and where its ends are.
 *
 * The socket is asked through a copy of its descriptor. Where pidfd_getfd is denied, as by Docker's
 * default profile, it is looked up in the tables of /proc/TID/net and through sock_diag. Those know
 * less: they list no socket that is neither bound nor connected, and no socket's timeouts.
 */
#ifndef STRATA_REMOTE_SOCKET_H
#define STRATA_REMOTE_SOCKET_H

#include <linux/netlink.h>
#include <netinet/in.h>
#include <sys/un.h>

#include "capture/ptrace/task.h"

enum { SOCKET_NAME_SIZE = 64 };

struct socket_end {
	union {
		struct sockaddr any;
		struct sockaddr_in inet;
		struct sockaddr_in6 inet6;
		struct sockaddr_un local;
		struct sockaddr_nl netlink;
	};
	socklen_t size; /* 0 if there is no such address, or it is not known. */
};

struct socket_info {
	char name[SOCKET_NAME_SIZE]; /* The kernel's for its protocol, such as TCPv6. */
	ino_t inode;
	int family, type, protocol; /* Each is -1 if it is not known. */
	bool is_listening;
	struct socket_end own, peer;
	/* The other end of a TCP connection that has ended, or is not yet established. */
	struct socket_end named_peer;

	/* What stands in for poll and ioctl where there is no copy. Else it is zero. */
	struct {
		bool is_broken; /* It is a connection that carries nothing more either way. */
		uint32_t received, sent; /* What waits to be read at this end, and at the other. */
	} queues;
};

/* False if the descriptor is no socket. */
bool socket_name(const struct task *task, int fd, char name[SOCKET_NAME_SIZE]);
bool socket_describe(const struct task *task, int fd, struct socket_info *info);

/* The same, for one who could not get a copy. */
bool socket_look_up(const struct task *task, int fd, struct socket_info *info);

/* The inode at the other end of a local socket of the task's, or 0. */
uint32_t socket_unix_peer(const struct task *task, ino_t inode);

/* Appends the name of a generic netlink family. Returns 0 or an errno. */
int socket_tell_generic_family(const struct task *task, uint16_t id, struct buf *answer);

#endif
