#include "base/outlet.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/backlog.h"
#include "base/diag.h"

static void (*on_failure)(void);
static void (*before_write)(int fd, char last);

void outlet_on_failure(void (*failed)(void))
{
	on_failure = failed;
}

void outlet_before_write(void (*prepare)(int fd, char last))
{
	before_write = prepare;
}

const char *outlet_remedy(int error)
{
	switch (error) {
	case ENOSPC:
	case EDQUOT:
		return "free some space, or write to another disk";
	case EFBIG:
		return "raise the limit on file size (ulimit -f), or trace less";
	case EPIPE:
		return "keep its reader running, or write to a file";
	case EMFILE:
		return "raise the limit on open files (ulimit -n)";
	case ENOENT:
		return "create its folder first";
	default:
		return "name a file that you can write";
	}
}

void outlet_fail(struct outlet *outlet, int error)
{
	/* With a file for each thread, one full disk would fail them all. */
	static bool reported;

	outlet->failed = true;
	if (reported)
		return;
	reported = true;
	diag_warn("cannot write to %s: %s, so the trace ends here; %s", outlet->name,
		  strerror(error), outlet_remedy(error));
	if (on_failure)
		on_failure();
}

static void make_private(int fd, const char *path)
{
	struct stat file;

	if (fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && fchmod(fd, PRIVATE_FILE_MODE) != 0)
		diag_warn("cannot make %s private: %s; write to a file of your own if that matters",
			  path, strerror(errno));
}

int outlet_open(const char *path, bool append, bool is_private)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | (append ? O_APPEND : O_TRUNC),
		      is_private ? PRIVATE_FILE_MODE : DEFFILEMODE);

	if (fd < 0)
		return -errno;
	if (is_private)
		make_private(fd, path);
	if (fd > STDERR_FILENO)
		return fd;

	int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), error = errno;

	close(fd);
	return moved < 0 ? -error : moved;
}

static void write_up_to(struct outlet *outlet, size_t end)
{
	if (end <= outlet->written || outlet->failed)
		return;

	struct buf part = { .bytes = outlet->buf.bytes + outlet->written,
			    .size = end - outlet->written };

	outlet->written = end;
	if (before_write)
		before_write(outlet->fd, outlet->buf.bytes[end - 1]);
	if (outlet->filter)
		part = *outlet->filter->apply(outlet->filter, part.bytes, part.size);

	int error = backlog_write(outlet->fd, part.bytes, part.size);

	if (error)
		outlet_fail(outlet, -error);
}

void outlet_flush(struct outlet *outlet)
{
	write_up_to(outlet, outlet->buf.size);
	outlet->buf.size = outlet->written = 0;
}

void outlet_write_lines(struct outlet *outlet)
{
	size_t end = outlet->buf.size;

	while (end > outlet->written && outlet->buf.bytes[end - 1] != '\n')
		end--;
	write_up_to(outlet, end);
}

void outlet_close(struct outlet *outlet)
{
	outlet_flush(outlet);
	buf_free(&outlet->buf);
	if (outlet->fd <= STDERR_FILENO)
		return;
	if (close(outlet->fd) != 0 && errno != EINTR)
		outlet_fail(outlet, errno);
	outlet->fd = -1;
}
