#include "core/base/backlog.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "core/base/alloc.h"
#include "core/base/buf.h"
#include "core/base/tick.h"
#include "core/base/units.h"

struct backlog {
	int fd; /* A copy, since the writer may close its own. */
	dev_t device;
	ino_t inode;
	struct buf buf;
	size_t written;
};

static VEC(struct backlog) backlogs;
static bool (*policy)(int fd, uint64_t blocked_ns);

void backlog_set_policy(bool (*may_wait)(int fd, uint64_t blocked_ns))
{
	policy = may_wait;
}

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + now.tv_nsec;
}

static bool has_room(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, timeout_ms) > 0;
}

/* Returns how much was written before the next tick, or a negative errno. */
static ssize_t write_once(int fd, const char *bytes, size_t size)
{
	tick_allow();

	ssize_t count = write(fd, bytes, size);
	int error = errno;

	if (count < 0 && error == EAGAIN) /* The program may make a shared descriptor so. */
		has_room(fd, -1);
	tick_forbid();
	return count >= 0 ? count : error == EAGAIN || error == EINTR ? 0 : -error;
}

/* Writes from *done on, until all is out or the policy objects. Returns 0 or a negative errno. */
static int write_while_allowed(int fd, const char *bytes, size_t size, size_t *done)
{
	for (uint64_t progress_ns = now_ns(); *done < size;) {
		ssize_t count = write_once(fd, bytes + *done, size - *done);

		if (count < 0)
			return (int)count;
		*done += count;
		if (count > 0)
			progress_ns = now_ns();
		if (*done < size && policy && !policy(fd, now_ns() - progress_ns))
			break;
	}
	return 0;
}

static void backlog_remove(struct backlog *backlog)
{
	close(backlog->fd);
	buf_free(&backlog->buf);
	*backlog = backlogs.items[--backlogs.count];
}

/* Removes the backlog once it is empty, or has failed. */
static int backlog_advance(struct backlog *backlog)
{
	if (!has_room(backlog->fd, 0) && !policy(backlog->fd, 0))
		return 0;

	int error = write_while_allowed(backlog->fd, backlog->buf.bytes, backlog->buf.size,
					&backlog->written);

	if (error || backlog->written == backlog->buf.size)
		backlog_remove(backlog);
	return error;
}

/* Several descriptors may lead to one file, and their bytes have to stay in order. */
static struct backlog *backlog_find(int fd)
{
	struct stat file;

	if (!backlogs.count || fstat(fd, &file) != 0)
		return NULL;
	VEC_FOR_EACH (backlog, &backlogs)
		if (backlog->device == file.st_dev && backlog->inode == file.st_ino)
			return backlog;
	return NULL;
}

static int backlog_start(int fd, const char *bytes, size_t size)
{
	struct backlog backlog = { 0 };
	struct stat file;

	if (fstat(fd, &file) != 0 ||
	    (backlog.fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)) < 0)
		return -errno;
	backlog.device = file.st_dev;
	backlog.inode = file.st_ino;
	buf_add(&backlog.buf, bytes, size);
	VEC_PUSH(&backlogs, backlog);
	return 0;
}

static int write_or_keep(int fd, const char *bytes, size_t size)
{
	struct backlog *backlog = backlog_find(fd);
	size_t done = 0;

	if (backlog) {
		buf_add(&backlog->buf, bytes, size);
		return backlog_advance(backlog);
	}

	int error = write_while_allowed(fd, bytes, size, &done);

	return error || done == size ? error : backlog_start(fd, bytes + done, size - done);
}

int backlog_write(int fd, const char *bytes, size_t size)
{
	static bool is_busy;
	size_t done = 0;

	/* Only the message that a backlog has run out of memory comes amid another write. */
	if (is_busy)
		return write_while_allowed(fd, bytes, size, &done);
	is_busy = true;

	int error = write_or_keep(fd, bytes, size);

	is_busy = false;
	return error;
}

int backlog_drain(void)
{
	int error = 0;

	for (size_t i = backlogs.count; i-- > 0 && !error;)
		error = backlog_advance(&backlogs.items[i]);
	return error;
}

size_t backlog_size(void)
{
	size_t size = 0;

	VEC_FOR_EACH (backlog, &backlogs)
		size += backlog->buf.size - backlog->written;
	return size;
}

void backlog_discard(void)
{
	while (backlogs.count)
		backlog_remove(backlogs.items);
}
