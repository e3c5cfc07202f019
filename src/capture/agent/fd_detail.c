/*
 * Asks the kernel what a descriptor is, for -yy: see fd_facts.h. None of these calls changes the
 * file or waits for it. capture/patch/details.c lists them, to hold them against seccomp filters.
 */
#include "capture/agent/agent.h"
#include "capture/agent/file_status.h"
#include "fd_facts.h"

/* The kernel's values, since the agent has no libc. */
enum { FAMILY_UNIX = 1, FAMILY_INET = 2, FAMILY_INET6 = 10, FAMILY_NETLINK = 16 };
enum { NOT_SUPPORTED = -95, NOT_CONNECTED = -107 };
enum { LEVEL_SOCKET = 1, OPTION_PEER_NAME = 28, OPTION_LISTENS = 30, OPTION_PROTOCOL = 38 };

/* The text of a descriptor's link in /proc, with no NUL. */
struct link {
	const uint8_t *text;
	size_t length;
};

/* Takes `start` off the link, if it begins so. */
static bool link_take(struct link *link, const char *start)
{
	size_t size = 0;

	for (; start[size]; size++)
		if (size == link->length || link->text[size] != (uint8_t)start[size])
			return false;
	*link = (struct link){ link->text + size, link->length - size };
	return true;
}

static uint32_t link_number(struct link link)
{
	uint32_t number = 0;

	for (size_t i = 0; i < link.length && link.text[i] != ']'; i++)
		number = number * 10 + (link.text[i] - '0');
	return number;
}

static bool address_read(long call, int fd, struct address_facts *address)
{
	address->family = 0;
	address->size = sizeof address->bytes;

	long result = own_syscall(call, fd, address->bytes, (uintptr_t)&address->size);

	if (result != 0)
		address->size = 0;
	return result == 0 || result == NOT_CONNECTED || result == NOT_SUPPORTED;
}

/* A negative number if it can't be read. */
static int32_t option_read(int fd, int option)
{
	int32_t value = -1, size = sizeof value;

	own_syscall5(__NR_getsockopt, fd, LEVEL_SOCKET, option, (uintptr_t)&value,
		     (uintptr_t)&size);
	return value;
}

static bool peer_find(const struct peer_table *table, int fd, struct socket_facts *facts)
{
	const volatile struct known_peer *known = &table->peers[fd % KNOWN_PEERS];

	facts->peer_inode = known->peer_inode;
	return known->inode == facts->inode &&
	       known->check == known_peer_check(facts->inode, facts->peer_inode);
}

/* Unlike getpeername, SO_PEERNAME knows the other end of a TCP connection that has ended. */
static void named_peer_read(int fd, struct socket_facts *facts)
{
	struct link name = { (const uint8_t *)facts->name, sizeof facts->name };

	if (facts->peer.size || !link_take(&name, "TCP"))
		return;
	facts->peer.size = facts->own.size;
	if (own_syscall5(__NR_getsockopt, fd, LEVEL_SOCKET, OPTION_PEER_NAME,
			 (uintptr_t)facts->peer.bytes, (uintptr_t)&facts->peer.size) != 0)
		facts->peer.size = 0;
}

/* Whether /proc says as much of this Internet socket as the socket itself does. */
static bool is_listed(int fd, const struct socket_facts *facts)
{
	struct link name = { (const uint8_t *)facts->name, sizeof facts->name };
	bool has_port = facts->own.bytes[2] || facts->own.bytes[3];

	return !has_port || link_take(&name, "UDP") ||
	       (link_take(&name, "TCP") &&
		(facts->peer.size || option_read(fd, OPTION_LISTENS) > 0));
}

static bool socket_read(int fd, struct socket_facts *facts)
{
	const struct peer_table *table = pointer_to(AGENT_PEERS);

	if (own_syscall5(__NR_fgetxattr, fd, (uintptr_t) "system.sockprotoname",
			 (uintptr_t)facts->name, sizeof facts->name, 0) <= 0 ||
	    !address_read(__NR_getsockname, fd, &facts->own) ||
	    !address_read(__NR_getpeername, fd, &facts->peer))
		return false;
	facts->peer_inode = 0;
	facts->netlink_protocol = -1;
	switch (facts->own.family) {
	case FAMILY_UNIX:
		return !facts->peer.size || peer_find(table, fd, facts);
	case FAMILY_INET:
	case FAMILY_INET6:
		if (table->is_listed_only)
			return is_listed(fd, facts);
		named_peer_read(fd, facts);
		return true;
	case FAMILY_NETLINK:
		facts->netlink_protocol = option_read(fd, OPTION_PROTOCOL);
		return facts->netlink_protocol >= 0;
	default:
		return true;
	}
}

static bool socket_record(struct record_out *out, enum phase phase, int fd, uint32_t inode)
{
	struct socket_facts *facts = (struct socket_facts *)chunk_bytes(out);

	facts->inode = inode;
	if (!socket_read(fd, facts))
		return false;
	chunk_close(out, CHUNK_SOCKET, phase, fd, sizeof *facts);
	return true;
}

static bool nothing_record(struct record_out *out, enum phase phase, int fd)
{
	chunk_close(out, CHUNK_NO_DETAIL, phase, fd, 0);
	return true;
}

static bool file_record(struct record_out *out, enum phase phase, int fd)
{
	enum { PTMX_MAJOR = 5, PTMX_MINOR = 2 };
	const uint32_t get_terminal_number = 0x80045430; /* TIOCGPTN */
	struct device_facts *facts = (struct device_facts *)chunk_bytes(out);
	struct file_status file;

	if (!file_status_read(fd, &file))
		return false;

	enum file_type type = file.mode & FILE_TYPE_BITS;

	if (type != FILE_CHARACTER && type != FILE_BLOCK)
		return nothing_record(out, phase, fd);
	*facts = (struct device_facts){ file.major, file.minor, -1, type == FILE_BLOCK };
	if (type == FILE_CHARACTER && facts->major == PTMX_MAJOR && facts->minor == PTMX_MINOR &&
	    own_syscall5(__NR_ioctl, fd, get_terminal_number, (uintptr_t)&facts->terminal, 0, 0))
		return false;
	chunk_close(out, CHUNK_DEVICE, phase, fd, sizeof *facts);
	return true;
}

/* What these show is only in /proc/PID/fdinfo, which can't be read without a descriptor. */
static bool needs_fdinfo(struct link link)
{
	return link_take(&link, "anon_inode:[eventfd]") ||
	       link_take(&link, "anon_inode:[signalfd]") ||
	       link_take(&link, "anon_inode:[pidfd]") || link_take(&link, "pidfd:");
}

bool fd_detail_record(struct record_out *out, enum phase phase, int fd, const uint8_t *path,
		      size_t length)
{
	struct link link = { path, length };

	if (!require(out->thread, DECLINE_ROOM,
		     chunk_room(out) >= (int64_t)sizeof(struct socket_facts)))
		return false;
	if (link_take(&link, "socket:["))
		return require(out->thread, DECLINE_SOCKET,
			       socket_record(out, phase, fd, link_number(link)));
	if (link_take(&link, "/"))
		return file_record(out, phase, fd);
	return require(out->thread, DECLINE_FDINFO, !needs_fdinfo(link)) &&
	       nothing_record(out, phase, fd);
}
