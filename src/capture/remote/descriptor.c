#include "capture/remote/descriptor.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "core/base/alloc.h"
#include "core/base/compat.h"
#include "core/base/proc.h"
#include "core/base/proc_id.h"
#include "core/base/text.h"
#include "core/event/attributes.h"

enum { PTMX_MAJOR = 5, PTMX_MINOR = 2 };
/* Only the pages that are used take memory. A socket whose entry is taken over is asked again. */
enum { SEEN_PEERS = 16381 };

/*
 * One more opening of a pipe, in the mode in which the task has it open anyway, changes nothing for
 * the other end. A FIFO is left alone, since inotify would tell of it.
 */
static int pipe_reopen(const struct task *task, int fd)
{
	if (!starts_with(proc_fd_target(task->tid, fd), "pipe:"))
		return -1;

	const char *info = proc_text(task->tid, "fdinfo/%d", fd);
	int mode = (int)proc_number(info, "\nflags:", 8) & (O_ACCMODE | O_PATH);

	return *info ? open(proc_path(task->tid, "fd/%d", fd).text, mode | O_NONBLOCK | O_CLOEXEC)
		     : -1;
}

int descriptor_borrow(const struct task *task, int fd)
{
	int process = (int)syscall(SYS_pidfd_open, task->process->pid, 0), copy = -1;

	if (process >= 0) {
		copy = (int)syscall(SYS_pidfd_getfd, process, fd, 0);
		close(process);
	}
	return copy >= 0 ? copy : pipe_reopen(task, fd);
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
	char name[SOCKET_NAME_SIZE];

	return socket_name(task, fd, name) && strcmp(name, "NETLINK") == 0;
}

int descriptor_tell_netlink(const struct task *task, int fd, struct buf *answer)
{
	struct socket_info info;

	if (!descriptor_is_netlink(task, fd) || !socket_describe(task, fd, &info) ||
	    info.protocol < 0)
		return ENOTSOCK;
	buf_add(answer, &(int32_t){ info.protocol }, sizeof(int32_t));
	return 0;
}

static void add_endpoint(struct buf *out, const struct socket_end *address)
{
	char text[INET6_ADDRSTRLEN];

	if (address->any.sa_family == AF_INET)
		buf_text(out, inet_ntop(AF_INET, &address->inet.sin_addr, text, sizeof text));
	else
		buf_printf(out, "[%s]",
			   inet_ntop(AF_INET6, &address->inet6.sin6_addr, text, sizeof text));
	buf_printf(out, ":%u", ntohs(address->inet.sin_port));
}

static bool add_inet(struct buf *out, const struct socket_info *info)
{
	if (info->type == SOCK_RAW || !info->own.inet.sin_port)
		return false;

	const struct socket_end *peer = info->peer.size ? &info->peer : &info->named_peer;

	add_endpoint(out, &info->own);
	if (peer->size) {
		buf_text(out, "->");
		add_endpoint(out, peer);
	}
	return true;
}

static void add_unix(struct buf *out, const struct socket_info *info, uint32_t peer)
{
	const struct sockaddr_un *own = &info->own.local;
	bool is_abstract = own->sun_path[0] == '\0';
	size_t length = MIN(info->own.size, sizeof *own);

	length -= MIN(length, offsetof(struct sockaddr_un, sun_path));

	buf_unsigned(out, info->inode);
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

static bool add_netlink(struct buf *out, const struct socket_info *info)
{
	static const char *const names[] = {
		"ROUTE",          "UNUSED",    "USERSOCK",  "FIREWALL",      "SOCK_DIAG",
		"NFLOG",          "XFRM",      "SELINUX",   "ISCSI",         "AUDIT",
		"FIB_LOOKUP",     "CONNECTOR", "NETFILTER", "IP6_FW",        "DNRTMSG",
		"KOBJECT_UEVENT", "GENERIC",   "17",        "SCSITRANSPORT", "ECRYPTFS",
		"RDMA",           "CRYPTO",    "SMC",
	};
	uint32_t protocol = info->protocol, port = info->own.netlink.nl_pid;

	if (!port || protocol >= ARRAY_LENGTH(names))
		return false;
	buf_printf(out, "%s:%" PRIu32, names[protocol], port);
	return true;
}

void descriptor_add_socket(struct buf *detail, const struct socket_info *info, uint32_t peer_inode)
{
	int family = info->own.any.sa_family;
	bool is_inet = family == AF_INET || family == AF_INET6;

	buf_char(detail, DETAIL_SOCKET);
	buf_text(detail, info->family == AF_PACKET ? "socket" : info->name);
	buf_text(detail, ":[");
	if (family == AF_UNIX)
		add_unix(detail, info, peer_inode);
	else if (!(is_inet && add_inet(detail, info)) &&
		 !(family == AF_NETLINK && add_netlink(detail, info)))
		buf_unsigned(detail, info->inode);
	buf_char(detail, ']');
}

/*
 * The inode at the other end of a local socket. The kernel forgets it when that end is closed, so
 * the last one that was seen is kept. A connection never gets another. A datagram socket can be
 * connected anew, but only to an address, so its peer's address must be the same as it was then.
 */
static uint32_t local_peer(const struct task *task, const struct socket_info *info,
			   bool is_connection)
{
	static struct seen_peer {
		ino_t inode;
		uint32_t peer_inode;
		struct socket_end address;
	} seen_peers[SEEN_PEERS];
	struct seen_peer *seen = &seen_peers[info->inode % SEEN_PEERS];
	bool is_seen = seen->inode == info->inode;

	if (is_seen && is_connection)
		return seen->peer_inode;

	uint32_t peer_inode = socket_unix_peer(task, info->inode);

	if (peer_inode)
		*seen = (struct seen_peer){ info->inode, peer_inode, info->peer };
	else if (is_seen && info->peer.size && info->peer.size == seen->address.size &&
		 memcmp(&info->peer, &seen->address, info->peer.size) == 0)
		peer_inode = seen->peer_inode;
	return peer_inode;
}

static int tell_socket(const struct task *task, int fd, struct buf *answer, struct local_link *link)
{
	struct socket_info info;

	if (!socket_describe(task, fd, &info))
		return ENODATA;

	bool is_local = info.own.any.sa_family == AF_UNIX;
	bool is_connection = info.type == SOCK_STREAM || info.type == SOCK_SEQPACKET;
	uint32_t peer_inode = is_local ? local_peer(task, &info, is_connection) : 0;

	if (is_local && is_connection)
		*link = (struct local_link){ info.inode, peer_inode };
	descriptor_add_socket(answer, &info, peer_inode);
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

void descriptor_add_device(struct buf *detail, const struct device_facts *device)
{
	buf_char(detail, DETAIL_DEVICE);
	buf_text(detail, device->is_block ? "block " : "char ");
	buf_unsigned(detail, device->major);
	buf_char(detail, ':');
	buf_unsigned(detail, device->minor);
	if (device->terminal >= 0)
		buf_printf(detail, " @/dev/pts/%" PRId32, device->terminal);
}

static int tell_device(const struct task *task, int fd, const struct stat *file, struct buf *answer)
{
	struct device_facts device = { major(file->st_rdev), minor(file->st_rdev), -1,
				       S_ISBLK(file->st_mode) };
	uint64_t terminal;

	if (S_ISCHR(file->st_mode) && file->st_rdev == makedev(PTMX_MAJOR, PTMX_MINOR) &&
	    info_number(task, fd, "tty-index:", 10, &terminal))
		device.terminal = (int32_t)terminal;
	descriptor_add_device(answer, &device);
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

int descriptor_tell_detail(const struct task *task, int fd, struct buf *answer,
			   struct local_link *link)
{
	struct stat file;
	uint64_t number;

	*link = (struct local_link){ 0 };
	if (stat(proc_path(task->tid, "fd/%d", fd).text, &file) != 0)
		return errno;
	if (S_ISSOCK(file.st_mode))
		return tell_socket(task, fd, answer, link);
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

int descriptor_tell_socket(const struct task *task, int fd, struct buf *answer)
{
	struct socket_info info;

	if (!socket_describe(task, fd, &info))
		return ENOTSOCK;
	if (info.family < 0)
		return ENODATA;

	struct socket_attribute attribute = {
		.fd = fd,
		.inode = info.inode,
		.family = info.family,
		.type = MAX(info.type, 0),
		.protocol = info.protocol,
		.is_listening = info.is_listening,
		.own_size = info.own.size,
		.peer_size = info.peer.size,
	};

	buf_add(answer, &attribute, sizeof attribute);
	buf_add(answer, &info.own, attribute.own_size);
	buf_add(answer, &info.peer, attribute.peer_size);
	return 0;
}

int descriptor_tell_all_sockets(const struct task *task, struct buf *answer, size_t room)
{
	const size_t largest = sizeof(struct socket_attribute) + 2 * sizeof(struct socket_end);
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
	while (answer->size + sizeof(struct watch_attribute) <= room &&
	       fgets(line, sizeof line, file)) {
		const char *events = strstr(line, "events:"), *data = strstr(line, "data:");

		if (!starts_with(line, "tfd:") || !events || !data)
			continue;

		struct watch_attribute watch = { (int32_t)strtol(line + strlen("tfd:"), NULL, 10),
						 strtoul(events + strlen("events:"), NULL, 16),
						 strtoull(data + strlen("data:"), NULL, 16) };

		buf_add(answer, &watch, sizeof watch);
	}
	fclose(file);
	return 0;
}
