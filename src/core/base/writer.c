#include "core/base/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/backlog.h"
#include "core/base/compat.h"
#include "core/base/diag.h"

static void (*on_failure)(void);
static void (*before_write)(int fd, char last);

void writer_on_failure(void (*failed)(void))
{
	on_failure = failed;
}

void writer_before_write(void (*prepare)(int fd, char last))
{
	before_write = prepare;
}

const char *writer_remedy(int error)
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

void writer_fail(struct writer *writer, int error)
{
	/* With a file for each thread, one full disk would fail them all. */
	static bool reported;

	writer->failed = true;
	if (reported)
		return;
	reported = true;
	diag_warn("cannot write to %s: %s, so the trace ends here; %s", writer->name,
		  strerror(error), writer_remedy(error));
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

int writer_open(const char *path, bool append, bool is_private)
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

static void write_up_to(struct writer *writer, size_t end)
{
	if (end <= writer->written || writer->failed)
		return;

	struct buf part = { .bytes = writer->buf.bytes + writer->written,
			    .size = end - writer->written };

	writer->written = end;
	if (before_write)
		before_write(writer->fd, writer->buf.bytes[end - 1]);
	if (writer->filter)
		part = *writer->filter->apply(writer->filter, part.bytes, part.size);

	int error = backlog_write(writer->fd, part.bytes, part.size);

	if (error)
		writer_fail(writer, -error);
}

void writer_flush(struct writer *writer)
{
	write_up_to(writer, writer->buf.size);
	writer->buf.size = writer->written = 0;
}

void writer_write_lines(struct writer *writer)
{
	size_t end = writer->buf.size;

	while (end > writer->written && writer->buf.bytes[end - 1] != '\n')
		end--;
	write_up_to(writer, end);
}

void writer_close(struct writer *writer)
{
	writer_flush(writer);
	buf_free(&writer->buf);
	if (writer->fd <= STDERR_FILENO)
		return;
	if (close(writer->fd) != 0 && errno != EINTR)
		writer_fail(writer, errno);
	writer->fd = -1;
}
