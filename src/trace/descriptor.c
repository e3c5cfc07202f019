/* A socket is asked through a copy of its descriptor, which works in any network namespace. */
#include "trace/descriptor.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/proc.h"
#include "base/proc_id.h"
#include "base/text.h"
#include "event/facts.h"

enum { NAME_SIZE = 64, PTMX_MAJOR = 5, PTMX_MINOR = 2 };

union address {
	struct sockaddr any;
	struct sockaddr_in inet;
	struct sockaddr_in6 inet6;
	struct sockaddr_un local;
	struct sockaddr_nl netlink;
};

/* The kernel's name for a socket's protocol, such as TCP. False if it is no socket. */
static bool protocol_name(const struct task *task, int fd, char name[NAME_SIZE])
{
	memset(name, 0, NAME_SIZE);
	return getxattr(proc_path(task->tid, "fd/%d", fd).text, "system.sockprotoname", name,
			NAME_SIZE - 1) > 0;
}

int descriptor_borrow(const struct task *task, int fd)
{
	int process = (int)syscall(SYS_pidfd_open, task->process->pid, 0);

	if (process < 0)
		return -1;

	int copy = (int)syscall(SYS_pidfd_getfd, process, fd, 0);

	close(process);
	return copy;
}

int32_t descriptor_option(int copy, int option)
{
	int32_t value = -1;

	getsockopt(copy, SOL_SOCKET, option, &value, &(socklen_t){ sizeof value });
	return value;
}

bool descriptor_is_pipe(const struct task *task, int fd)
{
	struct stat file;

	return stat(proc_path(task->tid, "fd/%d", fd).text, &file) == 0 && S_ISFIFO(file.st_mode);
}

bool descriptor_is_netlink(const struct task *task, int fd)
{
	char name[NAME_SIZE];

	return protocol_name(task, fd, name) && strcmp(name, "NETLINK") == 0;
}

int descriptor_tell_netlink(const struct task *task, int fd, struct buf *answer)
{
	int copy = descriptor_is_netlink(task, fd) ? descriptor_borrow(task, fd) : -1;

	if (copy < 0)
		return ENOTSOCK;
	buf_add(answer, &(int32_t){ descriptor_option(copy, SO_PROTOCOL) }, sizeof(int32_t));
	close(copy);
	return 0;
}

static void add_endpoint(struct buf *out, const union address *address)
{
	char text[INET6_ADDRSTRLEN];

	if (address->any.sa_family == AF_INET)
		buf_text(out, inet_ntop(AF_INET, &address->inet.sin_addr, text, sizeof text));
	else
		buf_printf(out, "[%s]",
			   inet_ntop(AF_INET6, &address->inet6.sin6_addr, text, sizeof text));
	buf_printf(out, ":%u", ntohs(address->inet.sin_port));
}

static bool add_inet(struct buf *out, int copy, const union address *own)
{
	union address peer = { 0 };
	bool has_peer = getpeername(copy, &peer.any, &(socklen_t){ sizeof peer }) == 0;

	if (descriptor_option(copy, SO_TYPE) == SOCK_RAW || !own->inet.sin_port)
		return false;
	add_endpoint(out, own);
	if (has_peer) {
		buf_text(out, "->");
		add_endpoint(out, &peer);
	}
	return true;
}

/* Only the kernel's diagnostics know it. */
uint32_t descriptor_unix_peer(ino_t inode)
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
		  .udiag_show = UDIAG_SHOW_PEER,
		  .udiag_cookie = { UINT32_MAX, UINT32_MAX } },
	};
	struct {
		struct nlmsghdr header;
		struct unix_diag_msg body;
		struct nlattr first;
		uint32_t peer;
	} reply = { 0 };
	int link = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);

	if (link < 0)
		return 0;
	if (send(link, &request, sizeof request, 0) > 0)
		recv(link, &reply, sizeof reply, MSG_DONTWAIT);
	close(link);
	return reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
			       reply.first.nla_type == UNIX_DIAG_PEER
		       ? reply.peer
		       : 0;
}

static void add_unix(struct buf *out, ino_t inode, const struct sockaddr_un *own, size_t size)
{
	uint32_t peer = descriptor_unix_peer(inode);
	bool is_abstract = own->sun_path[0] == '\0';
	size_t length = MIN(size, sizeof *own) - offsetof(struct sockaddr_un, sun_path);

	buf_unsigned(out, inode);
	if (peer)
		buf_printf(out, "->%" PRIu32, peer);
	if (length == 0)
		return;
	buf_text(out, is_abstract ? ",@\"" : ",\"");
	for (size_t i = is_abstract; i < length && (is_abstract || own->sun_path[i]); i++) {
		if (own->sun_path[i] == '"' || own->sun_path[i] == '\\')
			buf_char(out, '\\');
		buf_char(out, own->sun_path[i]);
	}
	buf_char(out, '"');
}

static bool add_netlink(struct buf *out, int copy, const struct sockaddr_nl *own)
{
	static const char *const names[] = {
		"ROUTE",          "UNUSED",    "USERSOCK",  "FIREWALL",      "SOCK_DIAG",
		"NFLOG",          "XFRM",      "SELINUX",   "ISCSI",         "AUDIT",
		"FIB_LOOKUP",     "CONNECTOR", "NETFILTER", "IP6_FW",        "DNRTMSG",
		"KOBJECT_UEVENT", "GENERIC",   "17",        "SCSITRANSPORT", "ECRYPTFS",
		"RDMA",           "CRYPTO",    "SMC",
	};
	uint32_t protocol = descriptor_option(copy, SO_PROTOCOL);

	if (!own->nl_pid || protocol >= ARRAY_LENGTH(names))
		return false;
	buf_printf(out, "%s:%" PRIu32, names[protocol], own->nl_pid);
	return true;
}

static int tell_socket(const struct task *task, int fd, ino_t inode, struct buf *answer)
{
	union address own = { 0 };
	socklen_t size = sizeof own;
	char name[NAME_SIZE];
	int copy = descriptor_borrow(task, fd);

	if (copy >= 0)
		getsockname(copy, &own.any, &size);

	int family = own.any.sa_family;
	bool is_inet = family == AF_INET || family == AF_INET6;
	bool is_named = protocol_name(task, fd, name) && family != AF_PACKET;

	buf_printf(answer, "%c%s:[", DETAIL_SOCKET, is_named ? name : "socket");
	if (family == AF_UNIX)
		add_unix(answer, inode, &own.local, size);
	else if (!(is_inet && add_inet(answer, copy, &own)) &&
		 !(family == AF_NETLINK && add_netlink(answer, copy, &own.netlink)))
		buf_unsigned(answer, inode);
	buf_char(answer, ']');
	if (copy >= 0)
		close(copy);
	return 0;
}

/* The number on the line of fdinfo that starts with `key`. */
static bool info_number(const struct task *task, int fd, const char *key, int base,
			uint64_t *number)
{
	char line[256];
	bool is_found = false;

	FILE *file = fopen(proc_path(task->tid, "fdinfo/%d", fd).text, "re");

	while (file && !is_found && fgets(line, sizeof line, file))
		if ((is_found = starts_with(line, key)))
			*number = strtoull(line + strlen(key), NULL, base);
	if (file)
		fclose(file);
	return is_found;
}

static int tell_device(const struct task *task, int fd, const struct stat *file, struct buf *answer)
{
	uint64_t terminal;

	buf_printf(answer, "%c%s %u:%u", DETAIL_DEVICE, S_ISCHR(file->st_mode) ? "char" : "block",
		   major(file->st_rdev), minor(file->st_rdev));
	if (S_ISCHR(file->st_mode) && file->st_rdev == makedev(PTMX_MAJOR, PTMX_MINOR) &&
	    info_number(task, fd, "tty-index:", 10, &terminal))
		buf_printf(answer, " @/dev/pts/%" PRIu64, terminal);
	return 0;
}

static int tell_eventfd(const struct task *task, int fd, uint64_t count, struct buf *answer)
{
	uint64_t number;

	buf_printf(answer, "%c{eventfd-count=%#" PRIx64, DETAIL_EVENTFD, count);
	if (info_number(task, fd, "eventfd-id:", 10, &number))
		buf_printf(answer, ", eventfd-id=%" PRIu64, number);
	if (info_number(task, fd, "eventfd-semaphore:", 10, &number))
		buf_printf(answer, ", eventfd-semaphore=%" PRIu64, number);
	buf_char(answer, '}');
	return 0;
}

int descriptor_tell_detail(const struct task *task, int fd, struct buf *answer)
{
	struct stat file;
	uint64_t number;

	if (stat(proc_path(task->tid, "fd/%d", fd).text, &file) != 0)
		return errno;
	if (S_ISSOCK(file.st_mode))
		return tell_socket(task, fd, file.st_ino, answer);
	if (S_ISCHR(file.st_mode) || S_ISBLK(file.st_mode))
		return tell_device(task, fd, &file, answer);
	if (S_ISDIR(file.st_mode) || S_ISFIFO(file.st_mode) || file.st_size)
		return ENODATA;
	if (info_number(task, fd, "eventfd-count:", 16, &number))
		return tell_eventfd(task, fd, number, answer);
	if (info_number(task, fd, "sigmask:", 16, &number)) {
		buf_char(answer, DETAIL_SIGNALFD);
		buf_add(answer, &number, sizeof number);
		return 0;
	}
	if (!info_number(task, fd, "Pid:", 10, &number) || (int64_t)number <= 0)
		return ENODATA;

	pid_t pid = proc_id_to_tid((pid_t)number);

	if (!pid)
		return ENODATA;
	buf_printf(answer, "%cpid:%d", DETAIL_PIDFD, pid);
	return 0;
}

static void add_socket_fact(struct buf *out, int fd, ino_t inode, int copy)
{
	union address own, peer;
	socklen_t own_size = sizeof own, peer_size = sizeof peer;

	if (getsockname(copy, &own.any, &own_size) != 0)
		own_size = 0;
	if (getpeername(copy, &peer.any, &peer_size) != 0)
		peer_size = 0;

	struct socket_fact fact = {
		.fd = fd,
		.inode = inode,
		.family = descriptor_option(copy, SO_DOMAIN),
		.type = descriptor_option(copy, SO_TYPE),
		.protocol = descriptor_option(copy, SO_PROTOCOL),
		.is_listening = descriptor_option(copy, SO_ACCEPTCONN) > 0,
		.own_size = MIN(own_size, sizeof own),
		.peer_size = MIN(peer_size, sizeof peer),
	};

	buf_add(out, &fact, sizeof fact);
	buf_add(out, &own, fact.own_size);
	buf_add(out, &peer, fact.peer_size);
}

int descriptor_tell_socket(const struct task *task, int fd, struct buf *answer)
{
	char name[NAME_SIZE];
	struct stat file;

	if (!protocol_name(task, fd, name))
		return ENOTSOCK;

	int copy = descriptor_borrow(task, fd);

	if (copy < 0)
		return errno;

	bool is_socket = fstat(copy, &file) == 0 && S_ISSOCK(file.st_mode);

	if (is_socket)
		add_socket_fact(answer, fd, file.st_ino, copy);
	close(copy);
	return is_socket ? 0 : ENOTSOCK;
}

int descriptor_tell_all_sockets(const struct task *task, struct buf *answer, size_t room)
{
	const size_t largest = sizeof(struct socket_fact) + 2 * sizeof(union address);
	DIR *folder = opendir(proc_path(task->tid, "fd").text);

	if (!folder)
		return errno;
	for (int fd; answer->size + largest <= room && proc_next_number(folder, &fd);)
		descriptor_tell_socket(task, fd, answer);
	closedir(folder);
	return 0;
}

int descriptor_tell_watches(const struct task *task, int fd, struct buf *answer, size_t room)
{
	char line[256];

	FILE *file = fopen(proc_path(task->tid, "fdinfo/%d", fd).text, "re");

	if (!file)
		return errno;
	while (answer->size + sizeof(struct watch_fact) <= room && fgets(line, sizeof line, file)) {
		const char *events = strstr(line, "events:"), *data = strstr(line, "data:");

		if (!starts_with(line, "tfd:") || !events || !data)
			continue;

		struct watch_fact watch = { (int32_t)strtol(line + strlen("tfd:"), NULL, 10),
					    strtoul(events + strlen("events:"), NULL, 16),
					    strtoull(data + strlen("data:"), NULL, 16) };

		buf_add(answer, &watch, sizeof watch);
	}
	fclose(file);
	return 0;
}
