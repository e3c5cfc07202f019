#include "capture/remote/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/genetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "capture/remote/descriptor.h"
#include "core/base/alloc.h"
#include "core/base/cursor.h"
#include "core/base/proc.h"
#include "core/base/text.h"

enum { ROW_FIELDS = 10, SHUT_BOTH_WAYS = 3 };

/* A file in /proc/TID/net, by the kernel's name for the protocol whose sockets it lists. */
struct table {
	const char *name, *file;
	int family, type, protocol;
};

static const struct table tables[] = {
	{ "TCP", "tcp", AF_INET, SOCK_STREAM, IPPROTO_TCP },
	{ "TCPv6", "tcp6", AF_INET6, SOCK_STREAM, IPPROTO_TCP },
	{ "UDP", "udp", AF_INET, SOCK_DGRAM, IPPROTO_UDP },
	{ "UDPv6", "udp6", AF_INET6, SOCK_DGRAM, IPPROTO_UDP },
	{ "UDP-Lite", "udplite", AF_INET, SOCK_DGRAM, IPPROTO_UDPLITE },
	{ "UDPLITEv6", "udplite6", AF_INET6, SOCK_DGRAM, IPPROTO_UDPLITE },
	{ "PING", "icmp", AF_INET, SOCK_DGRAM, IPPROTO_ICMP },
	{ "PINGv6", "icmp6", AF_INET6, SOCK_DGRAM, IPPROTO_ICMPV6 },
	{ "RAW", "raw", AF_INET, SOCK_RAW, -1 },
	{ "RAWv6", "raw6", AF_INET6, SOCK_RAW, -1 },
	{ "UNIX", "unix", AF_UNIX, -1, 0 },
	{ "UNIX-STREAM", "unix", AF_UNIX, SOCK_STREAM, 0 },
	{ "NETLINK", "netlink", AF_NETLINK, -1, -1 },
	{ "PACKET", NULL, AF_PACKET, -1, -1 },
};

bool socket_name(const struct task *task, int fd, char name[SOCKET_NAME_SIZE])
{
	memset(name, 0, SOCKET_NAME_SIZE);
	return getxattr(proc_path(task->tid, "fd/%d", fd).text, "system.sockprotoname", name,
			SOCKET_NAME_SIZE - 1) > 0;
}

static bool info_start(const struct task *task, int fd, struct socket_info *info)
{
	struct stat file;

	*info = (struct socket_info){ .family = -1, .type = -1, .protocol = -1 };
	if (!socket_name(task, fd, info->name) ||
	    stat(proc_path(task->tid, "fd/%d", fd).text, &file) != 0)
		return false;
	info->inode = file.st_ino;
	return S_ISSOCK(file.st_mode);
}

static int netlink_open_here(int protocol)
{
	return socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol);
}

/*
 * A netlink socket stays in the network namespace in which it was made. Entering our own first
 * changes nothing, and shows that we will be let back in. -1 without CAP_SYS_ADMIN.
 */
static int netlink_open_at(const struct task *task, int protocol)
{
	int ours = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
	int theirs = open(proc_path(task->tid, "ns/net").text, O_RDONLY | O_CLOEXEC), link = -1;

	if (ours >= 0 && theirs >= 0 && setns(ours, CLONE_NEWNET) == 0 &&
	    setns(theirs, CLONE_NEWNET) == 0) {
		link = netlink_open_here(protocol);
		setns(ours, CLONE_NEWNET);
	}
	if (ours >= 0)
		close(ours);
	if (theirs >= 0)
		close(theirs);
	return link;
}

/* Sends a request, and returns the payload of an answer of the same type. It closes `link`. */
static struct cursor netlink_ask(int link, const struct nlmsghdr *request)
{
	/* The attributes that are wanted come first, so the rest of a long answer may be lost. */
	static struct {
		struct nlmsghdr header;
		uint8_t body[512];
	} reply;
	ssize_t size = 0;

	if (link >= 0) {
		if (send(link, request, request->nlmsg_len, 0) > 0)
			size = recv(link, &reply, sizeof reply, MSG_DONTWAIT);
		close(link);
	}
	if (size < NLMSG_HDRLEN || reply.header.nlmsg_type != request->nlmsg_type)
		size = NLMSG_HDRLEN;
	return (struct cursor){ reply.body, size - NLMSG_HDRLEN };
}

static bool attribute_take(struct cursor *in, uint64_t *type, const uint8_t **bytes, size_t *size)
{
	uint64_t length;

	if (!cursor_uint(in, sizeof(uint16_t), &length) ||
	    !cursor_uint(in, sizeof(uint16_t), type) || length < NLA_HDRLEN)
		return false;
	*size = length - NLA_HDRLEN;
	return cursor_take(in, NLA_ALIGN(*size), bytes);
}

/* Asking by id loads no module. It closes `link`, which may be -1. */
static bool generic_family_ask(int link, uint16_t id, struct buf *name)
{
	struct {
		struct nlmsghdr header;
		struct genlmsghdr body;
		struct nlattr attribute;
		uint16_t id, padding;
	} request = {
		{ .nlmsg_len = sizeof request,
		  .nlmsg_type = GENL_ID_CTRL,
		  .nlmsg_flags = NLM_F_REQUEST },
		{ .cmd = CTRL_CMD_GETFAMILY },
		{ NLA_HDRLEN + sizeof id, CTRL_ATTR_FAMILY_ID },
		id,
		0,
	};
	struct cursor in = netlink_ask(link, &request.header);
	const uint8_t *bytes;
	uint64_t type;
	size_t size;

	if (!cursor_take(&in, GENL_HDRLEN, &bytes))
		return false;
	while (attribute_take(&in, &type, &bytes, &size))
		if (type == CTRL_ATTR_FAMILY_NAME) {
			buf_add(name, bytes, strnlen((const char *)bytes, size));
			return true;
		}
	return false;
}

/* Ids are the same in all network namespaces, but some families are seen only in the first. */
int socket_tell_generic_family(const struct task *task, uint16_t id, struct buf *answer)
{
	bool is_found = generic_family_ask(netlink_open_here(NETLINK_GENERIC), id, answer) ||
			generic_family_ask(netlink_open_at(task, NETLINK_GENERIC), id, answer);

	return is_found ? 0 : ENOENT;
}

/* What sock_diag says of a local socket. */
struct unix_answer {
	struct unix_diag_msg head;
	struct socket_end address;
	struct unix_diag_rqlen queues;
	uint32_t peer;
	uint8_t shutdown;
};

static void unix_address_set(struct socket_end *end, const void *path, size_t size)
{
	size = MIN(size, sizeof end->local.sun_path);
	end->local.sun_family = AF_UNIX;
	memcpy(end->local.sun_path, path, size);
	end->size = offsetof(struct sockaddr_un, sun_path) + size;
}

static bool unix_answer_parse(struct cursor in, struct unix_answer *answer)
{
	const uint8_t *bytes;
	uint64_t type;
	size_t size;

	if (!cursor_take(&in, sizeof answer->head, &bytes))
		return false;
	memcpy(&answer->head, bytes, sizeof answer->head);
	unix_address_set(&answer->address, "", 0);
	while (attribute_take(&in, &type, &bytes, &size)) {
		if (type == UNIX_DIAG_NAME)
			unix_address_set(&answer->address, bytes, size);
		else if (type == UNIX_DIAG_PEER)
			memcpy(&answer->peer, bytes, MIN(size, sizeof answer->peer));
		else if (type == UNIX_DIAG_RQLEN)
			memcpy(&answer->queues, bytes, MIN(size, sizeof answer->queues));
		else if (type == UNIX_DIAG_SHUTDOWN)
			memcpy(&answer->shutdown, bytes, MIN(size, sizeof answer->shutdown));
	}
	return true;
}

/* It closes `link`, which may be -1. */
static bool unix_ask_through(int link, ino_t inode, struct unix_answer *answer)
{
	struct {
		struct nlmsghdr header;
		struct unix_diag_req body;
	} request = {
		{ .nlmsg_len = sizeof request,
		  .nlmsg_type = SOCK_DIAG_BY_FAMILY,
		  .nlmsg_flags = NLM_F_REQUEST },
		{ .sdiag_family = AF_UNIX,
		  .udiag_states = UINT32_MAX,
		  .udiag_ino = inode,
		  .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER | UDIAG_SHOW_RQLEN,
		  .udiag_cookie = { UINT32_MAX, UINT32_MAX } },
	};

	return unix_answer_parse(netlink_ask(link, &request.header), answer);
}

static bool unix_ask(const struct task *task, ino_t inode, struct unix_answer *answer)
{
	*answer = (struct unix_answer){ 0 };
	return unix_ask_through(netlink_open_here(NETLINK_SOCK_DIAG), inode, answer) ||
	       unix_ask_through(netlink_open_at(task, NETLINK_SOCK_DIAG), inode, answer);
}

uint32_t socket_unix_peer(const struct task *task, ino_t inode)
{
	struct unix_answer answer;

	return unix_ask(task, inode, &answer) ? answer.peer : 0;
}

static bool unix_look_up(const struct task *task, struct socket_info *info)
{
	struct unix_answer own, peer;

	if (!unix_ask(task, info->inode, &own))
		return false;
	info->type = own.head.udiag_type;
	info->is_listening = own.head.udiag_state == TCP_LISTEN;
	info->own = own.address;
	info->queues.is_broken = own.shutdown == SHUT_BOTH_WAYS;
	info->queues.received = own.queues.udiag_rqueue;
	info->queues.sent = own.queues.udiag_wqueue;
	if (own.peer && unix_ask(task, own.peer, &peer))
		info->peer = peer.address;
	return true;
}

static uint64_t hex(const char *text)
{
	return strtoull(text, NULL, 16);
}

/* ADDRESS:PORT in hexadecimal. Each 32 bits of the address are in the host's byte order. */
static void inet_end_parse(struct socket_end *end, int family, const char *text)
{
	enum { WORD_DIGITS = 8 };
	uint32_t words[4] = { 0 };
	size_t count = family == AF_INET ? 1 : ARRAY_LENGTH(words);

	if (strcspn(text, ":") != count * WORD_DIGITS || !text[count * WORD_DIGITS])
		return;
	for (size_t i = 0; i < count; i++, text += WORD_DIGITS) {
		char digits[WORD_DIGITS + 1] = "";

		words[i] = hex(memcpy(digits, text, WORD_DIGITS));
	}
	end->any.sa_family = family;
	end->inet.sin_port = htons(hex(text + 1));
	memcpy(family == AF_INET ? (void *)&end->inet.sin_addr : &end->inet6.sin6_addr, words,
	       count * sizeof *words);
	end->size = family == AF_INET ? sizeof end->inet : sizeof end->inet6;
}

static void inet_row_take(struct socket_info *info, char *const fields[ROW_FIELDS])
{
	enum { OWN = 1, PEER, STATE, QUEUES };
	const char *received = strchr(fields[QUEUES], ':');

	inet_end_parse(&info->own, info->family, fields[OWN]);
	inet_end_parse(&info->peer, info->family, fields[PEER]);
	if (!info->peer.inet.sin_port)
		info->peer.size = 0;
	if (info->type == SOCK_RAW) /* Its protocol stands where a port would. */
		info->protocol = ntohs(info->own.inet.sin_port);
	info->is_listening = hex(fields[STATE]) == TCP_LISTEN;
	info->queues.is_broken = false;
	info->queues.sent = hex(fields[QUEUES]);
	info->queues.received = received ? hex(received + 1) : 0;
}

/* An abstract name starts with '@'. Any other has a NUL at its end. */
static void unix_row_take(struct socket_info *info, char *const fields[ROW_FIELDS],
			  const char *path)
{
	enum { FLAGS = 3, TYPE };

	info->type = (int)hex(fields[TYPE]);
	info->is_listening = hex(fields[FLAGS]) != 0;
	unix_address_set(&info->own, path, strlen(path) + (*path && *path != '@'));
	if (*path == '@')
		info->own.local.sun_path[0] = '\0';
}

static void netlink_row_take(struct socket_info *info, char *const fields[ROW_FIELDS])
{
	enum { PROTOCOL = 1, PORT, GROUPS };

	info->protocol = (int)strtol(fields[PROTOCOL], NULL, 10);
	info->own.netlink = (struct sockaddr_nl){ .nl_family = AF_NETLINK,
						  .nl_pid = strtoul(fields[PORT], NULL, 10),
						  .nl_groups = hex(fields[GROUPS]) };
	info->own.size = sizeof info->own.netlink;
}

/* Returns whether the line is this socket's. Its inode is the last of the fields that are read. */
static bool row_take(struct socket_info *info, char *line)
{
	enum { UNIX_ROW_FIELDS = 7 };
	size_t count = info->family == AF_UNIX ? UNIX_ROW_FIELDS : ROW_FIELDS;
	char *fields[ROW_FIELDS];

	line[strcspn(line, "\n")] = '\0';
	for (size_t i = 0; i < count; i++) {
		if (!line)
			return false;
		line += strspn(line, " ");
		fields[i] = strsep(&line, " ");
	}
	if (strtoull(fields[count - 1], NULL, 10) != info->inode)
		return false;
	if (info->family == AF_UNIX)
		unix_row_take(info, fields, line ? line : "");
	else if (info->family == AF_NETLINK)
		netlink_row_take(info, fields);
	else
		inet_row_take(info, fields);
	return true;
}

static bool table_search(pid_t tid, const struct table *table, struct socket_info *info)
{
	FILE *file = fopen(proc_path(tid, "net/%s", table->file).text, "re");
	char line[512];
	bool is_found = false;

	if (!file)
		return false;
	while (!is_found && fgets(line, sizeof line, file))
		is_found = row_take(info, line);
	fclose(file);
	return is_found;
}

static void info_look_up(const struct task *task, struct socket_info *info)
{
	const struct table *table = tables;

	while (strcmp(table->name, info->name) != 0)
		if (++table == tables + ARRAY_LENGTH(tables))
			return;
	info->family = table->family;
	info->type = table->type;
	info->protocol = table->protocol;
	info->queues.is_broken = table->protocol == IPPROTO_TCP; /* Unless it is still listed. */
	if (!table->file || (table->family == AF_UNIX && unix_look_up(task, info)))
		return;
	/* A task that has left our network namespace keeps the sockets that it made there. */
	if (!table_search(task->tid, table, info))
		table_search(getpid(), table, info);
}

bool socket_look_up(const struct task *task, int fd, struct socket_info *info)
{
	if (!info_start(task, fd, info))
		return false;
	info_look_up(task, info);
	return true;
}

/* SO_PEERNAME refuses more room than the address takes, which is as much as the socket's own. */
static void named_peer_ask(int copy, struct socket_info *info)
{
	socklen_t size = info->own.size;

	if (getsockopt(copy, SOL_SOCKET, SO_PEERNAME, &info->named_peer.any, &size) == 0)
		info->named_peer.size = size;
}

static void info_ask(int copy, struct socket_info *info)
{
	const socklen_t room = offsetof(struct socket_end, size);
	socklen_t own_size = room, peer_size = room;

	if (getsockname(copy, &info->own.any, &own_size) == 0)
		info->own.size = MIN(own_size, room);
	if (getpeername(copy, &info->peer.any, &peer_size) == 0)
		info->peer.size = MIN(peer_size, room);
	else if (starts_with(info->name, "TCP"))
		named_peer_ask(copy, info);
	info->family = descriptor_option(copy, SO_DOMAIN);
	info->type = descriptor_option(copy, SO_TYPE);
	info->protocol = descriptor_option(copy, SO_PROTOCOL);
	info->is_listening = descriptor_option(copy, SO_ACCEPTCONN) > 0;
}

bool socket_describe(const struct task *task, int fd, struct socket_info *info)
{
	if (!info_start(task, fd, info))
		return false;

	int copy = descriptor_borrow(task, fd);

	if (copy < 0) {
		info_look_up(task, info);
		return true;
	}
	info_ask(copy, info);
	close(copy);
	return true;
}
