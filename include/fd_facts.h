/*
 * What the agent records of a descriptor for -yy. The tracer makes an ATTRIBUTE_FD_DETAIL of it.
 *
 * The agent asks the kernel at each call, so nothing can be out of date. Only a local socket's peer
 * is beyond its reach, since that takes a netlink socket. The tracer learns it at a stop and puts
 * it in the peer table. A connection never gets another peer, and shows it also once it is closed.
 */
#ifndef STRATA_FD_FACTS_H
#define STRATA_FD_FACTS_H

#include <stdint.h>

struct device_facts {
	uint32_t major, minor;
	int32_t terminal; /* The number of a pseudoterminal whose master this is, or -1. */
	uint32_t is_block;
};

enum { PROTOCOL_NAME_SIZE = 32, SOCKET_ADDRESS_SIZE = 112 };

struct socket_facts {
	uint32_t inode, peer_inode;
	int32_t netlink_protocol;
	char name[PROTOCOL_NAME_SIZE]; /* The kernel's for its protocol, such as TCPv6. */
	struct address_facts {
		uint32_t size; /* 0 if there is no such address. */
		union {
			uint16_t family;
			uint8_t bytes[SOCKET_ADDRESS_SIZE];
		};
	} own, peer;
};

struct known_peer {
	uint32_t inode, peer_inode;
	uint64_t check; /* It tells an entry that is whole from one that is being written. */
};

static inline uint64_t known_peer_check(uint32_t inode, uint32_t peer_inode)
{
	return ((uint64_t)peer_inode << 32 | inode) * UINT64_C(0x9e3779b97f4a7c15);
}

enum { KNOWN_PEERS = 4095 };

struct peer_table {
	/* The tracer is denied pidfd_getfd, and so knows only the sockets that /proc lists. */
	uint64_t is_listed_only;
	struct known_peer peers[KNOWN_PEERS]; /* By descriptor, modulo their count. */
};

#endif
