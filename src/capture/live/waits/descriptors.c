/* Waits for descriptors, one or a set, and the processes at their other ends. */
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/live/waits/blocked.h"
#include "capture/live/waits/census.h"
#include "capture/ptrace/status.h"
#include "capture/remote/descriptor.h"
#include "capture/remote/memory.h"
#include "capture/remote/socket.h"
#include "core/base/compat.h"
#include "core/base/proc.h"
#include "core/base/text.h"

enum { MOST_NAMED = 8, MOST_STUDIED = 1024, TARGET_SIZE = 32 };

struct set {
	struct blocked *blocked;
	size_t count;
	bool is_open; /* Something besides the blockers can make a member ready. */
};

void blocked_name_descriptor(struct blocked *blocked, int fd)
{
	const char *target = proc_fd_target(blocked->task->tid, fd);
	struct buf *object = &blocked->wait_reason.object, detail = { 0 };

	if (starts_with(target, "socket:") &&
	    descriptor_tell_detail(blocked->task, fd, &detail, &(struct local_link){ 0 }) == 0)
		target = buf_string(&detail) + 1;
	buf_printf(object, "%sfd %d (%s)", object->size ? ", " : "", fd,
		   *target ? target : "closed");
	buf_free(&detail);
}

/* A handler may write to a pipe that its own process reads, to wake it. */
static bool handles_signals(pid_t pid)
{
	enum { FIRST_OF_LIBC = 32 };
	uint64_t faults = signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGILL) |
			  signal_bit(SIGFPE) | signal_bit(SIGABRT);
	struct status status;

	status_read(&status, pid);
	return status.caught &
	       ~(faults | signal_bit(FIRST_OF_LIBC) | signal_bit(FIRST_OF_LIBC + 1));
}

/* Adds those who hold `target`, unless with the access mode `excluded`. Returns whether any do. */
static bool add_holders(struct blocked *blocked, const char *target, int excluded, short events)
{
	pid_t pid = blocked->task->process->pid;
	bool has_any = false;

	for (const struct holder *holder = census_holders(target); holder; holder = holder->next) {
		const char *info = proc_text(holder->tid, "fdinfo/%d", holder->fd);

		if (!*info || (int)(proc_number(info, "flags:", 8) & O_ACCMODE) == excluded)
			continue;
		has_any = true;
		census_add_blocker(&blocked->wait_reason, holder->pid, 0);
		if (holder->pid == pid && events & POLLIN && handles_signals(pid))
			blocked_doubt(blocked, "a signal handler may write to it");
		if (census_has_closed_kin(holder->pid) || census_has_closed_kin(pid))
			blocked_doubt(blocked,
				      "a process whose descriptors can't be read may hold it too");
	}
	return has_any;
}

/* The socket in this table of /proc whose two addresses are those of `inode`, swapped; or 0. */
static uint64_t inet_peer(pid_t tid, const char *table, uint64_t inode)
{
	enum { LOCAL = 1, REMOTE = 2, INODE = 9 };
	struct row {
		const char *fields[INODE + 1];
	} own = { 0 };
	VEC(struct row) rows = { 0 };
	uint64_t peer = 0;

	for (char *rest = proc_text(tid, "net/%s", table), *line; (line = strsep(&rest, "\n"));) {
		struct row row;
		char *state;

		for (size_t i = 0; i <= INODE; i++)
			row.fields[i] = strtok_r(i ? NULL : line, " ", &state);
		if (!row.fields[INODE])
			continue;
		VEC_PUSH(&rows, row);
		if (strtoull(row.fields[INODE], NULL, 10) == inode)
			own = row;
	}
	VEC_FOR_EACH (row, &rows)
		if (own.fields[0] && strcmp(row->fields[LOCAL], own.fields[REMOTE]) == 0 &&
		    strcmp(row->fields[REMOTE], own.fields[LOCAL]) == 0)
			peer = strtoull(row->fields[INODE], NULL, 10);
	free(rows.items);
	return peer;
}

/* Returns whether only its peer can make it ready. TCP may have data under way. */
static bool add_socket_peer(struct blocked *blocked, int copy, const struct socket_info *info,
			    short events)
{
	int domain = info->family, type = info->type;
	uint64_t peer = 0;
	char target[TARGET_SIZE];
	struct timeval timeout = { 0 };

	if (domain == AF_UNIX)
		peer = socket_unix_peer(blocked->task, info->inode);
	else if (type == SOCK_STREAM && !info->is_listening)
		peer = inet_peer(blocked->task->tid, domain == AF_INET ? "tcp" : "tcp6",
				 info->inode);
	if (copy >= 0)
		getsockopt(copy, SOL_SOCKET, events & POLLIN ? SO_RCVTIMEO : SO_SNDTIMEO, &timeout,
			   &(socklen_t){ sizeof timeout });
	if (blocked->wait_reason.state.kind != WAIT_POLL)
		blocked->wait_reason.state.is_timed |= timeout.tv_sec || timeout.tv_usec;
	snprintf(target, sizeof target, "socket:[%" PRIu64 "]", peer);
	if (!peer || !add_holders(blocked, target, -1, events))
		return false;
	/* Unlike a pipe, it can be shut down by whoever shares this end. */
	if (blocked->task->process->tasks > 1)
		blocked_doubt(blocked, "another thread may shut the socket down");
	return domain == AF_UNIX && type != SOCK_DGRAM;
}

/* From the kernel's cache, since the file's server may be what hangs. 0 if it is not known. */
static unsigned type_of(const struct task *task, int fd)
{
	struct statx file = { 0 };

	statx(AT_FDCWD, proc_path(task->tid, "fd/%d", fd).text, AT_STATX_DONT_SYNC, STATX_TYPE,
	      &file);
	return file.stx_mode & S_IFMT;
}

/* What stands in for poll where pidfd_getfd is denied. */
static bool seems_unready(struct blocked *blocked, const struct socket_info *info, short events)
{
	blocked_doubt(blocked, "the socket may have a timeout, which can't be read");
	return !info->queues.is_broken && !(events & POLLIN && info->queues.received) &&
	       !(events & POLLOUT && !info->queues.sent);
}

/* Returns whether the descriptor is not ready, and only those that were added can change that. */
static bool add_other_end(struct blocked *blocked, int fd, short events)
{
	unsigned type = type_of(blocked->task, fd);

	if (type != S_IFSOCK && type != S_IFIFO)
		return false;

	char *target = xstrdup(proc_fd_target(blocked->task->tid, fd));

	/* The census comes first, or it would list our copy. */
	census_holders(target);

	int copy = descriptor_borrow(blocked->task, fd);
	struct socket_info info = { 0 };
	bool is_closed = type == S_IFSOCK
				 ? socket_describe(blocked->task, fd, &info) &&
					   add_socket_peer(blocked, copy, &info, events)
				 : add_holders(blocked, target,
					       events & POLLIN ? O_RDONLY : O_WRONLY, events);

	if (is_closed && *target == '/')
		blocked_doubt(blocked, "any process may open the FIFO");
	free(target);
	if (copy < 0)
		return is_closed && type == S_IFSOCK && seems_unready(blocked, &info, events);
	is_closed &= poll(&(struct pollfd){ copy, events, 0 }, 1, 0) == 0;
	close(copy);
	return is_closed;
}

static void set_add(struct set *set, int fd, short events)
{
	if (++set->count <= MOST_NAMED)
		blocked_name_descriptor(set->blocked, fd);
	set->is_open |= set->count > MOST_STUDIED || !add_other_end(set->blocked, fd, events);
}

/* A set with a timeout is how an idle event loop waits, so it is no part of a cycle. */
static void set_finish(const struct set *set)
{
	struct wait_reason *wait_reason = &set->blocked->wait_reason;

	if (set->count > MOST_NAMED)
		buf_printf(&wait_reason->object, " and %zu more", set->count - MOST_NAMED);
	if (!set->count)
		wait_reason->state.kind = wait_reason->state.is_timed ? WAIT_SLEEP : WAIT_SIGNAL;
	wait_reason->state.is_closed = set->count && !set->is_open && !wait_reason->state.is_timed;
}

void blocked_on_descriptor(struct blocked *blocked)
{
	struct thread_activity *state = &blocked->wait_reason.state;
	int fd = (int)blocked->args[0];

	blocked_name_descriptor(blocked, fd);
	if (state->kind == WAIT_READ || state->kind == WAIT_WRITE)
		state->is_closed =
			add_other_end(blocked, fd, state->kind == WAIT_READ ? POLLIN : POLLOUT);
}

void blocked_on_poll(struct blocked *blocked)
{
	struct set set = { .blocked = blocked };
	struct pollfd member;

	for (uint32_t i = 0; i < (uint32_t)blocked->args[1]; i++)
		if (!memory_read(blocked->task, blocked->args[0] + i * sizeof member, &member,
				 sizeof member))
			set.is_open = true;
		else if (member.fd >= 0)
			set_add(&set, member.fd, member.events);
	set_finish(&set);
}

static bool fd_set_has(struct blocked *blocked, uint64_t address, int fd)
{
	uint8_t bits;

	return address && memory_read(blocked->task, address + fd / 8, &bits, 1) &&
	       bits >> fd % 8 & 1;
}

void blocked_on_select(struct blocked *blocked)
{
	static const short events[] = { POLLIN, POLLOUT, POLLPRI };
	struct set set = { .blocked = blocked };
	/* The kernel looks no further than the table of descriptors goes. */
	int table_size = (int)proc_number(proc_text(blocked->task->tid, "status"), "FDSize:", 10);

	for (int fd = 0; fd < MIN((int)blocked->args[0], table_size); fd++) {
		int wanted = 0;

		for (size_t i = 0; i < ARRAY_LENGTH(events); i++)
			wanted |= fd_set_has(blocked, blocked->args[1 + i], fd) ? events[i] : 0;
		if (wanted)
			set_add(&set, fd, (short)wanted);
	}
	set_finish(&set);
}

/*
 * Members can be added meanwhile, and their numbers closed and reused, so the set is never closed.
 */
void blocked_on_epoll(struct blocked *blocked)
{
	struct set set = { .blocked = blocked, .is_open = true };
	char *info = xstrdup(proc_text(blocked->task->tid, "fdinfo/%d", (int)blocked->args[0]));

	for (const char *line = info; (line = strstr(line, "tfd:")); line++)
		set_add(&set, (int)proc_number(line, "tfd:", 10),
			(short)proc_number(line, "events:", 16));
	free(info);
	if (set.count)
		set_finish(&set);
	else
		buf_text(&blocked->wait_reason.object, "an empty set");
}
