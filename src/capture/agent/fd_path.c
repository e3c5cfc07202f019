/*
 * Finds a descriptor's path. A file can be renamed by anyone at any time, so only /proc can tell
 * its path. But that of a socket or a pipe is made from its inode, which costs a tenth as much to
 * ask for. Each of the two kinds has one file system of its own, which tells it from a named one.
 */
#include "capture/agent/agent.h"
#include "capture/agent/file_status.h"

enum { MADE_PATH_SIZE_MAX = 32 };

static size_t path_make(const struct file_status *file, uint8_t *into)
{
	const char *start = (file->mode & FILE_TYPE_BITS) == FILE_PIPE ? "pipe:[" : "socket:[";
	size_t length = 0, digits = 1;

	for (; start[length]; length++)
		into[length] = start[length];
	for (uint64_t rest = file->inode; rest >= 10; rest /= 10)
		digits++;
	for (uint64_t rest = file->inode, left = digits; left > 0; rest /= 10)
		into[length + --left] = '0' + rest % 10;
	into[length + digits] = ']';
	return length + digits + 1;
}

static bool is_made_path(const struct file_status *file, const uint8_t *path, long length)
{
	uint8_t made[MADE_PATH_SIZE_MAX];

	if ((long)path_make(file, made) != length)
		return false;
	while (length > 0 && path[length - 1] == made[length - 1])
		length--;
	return length == 0;
}

/* Where the thread keeps the file system of such a file, or NULL if it is of neither kind. */
static uint64_t *file_system_of(struct path_hints *hints, const struct file_status *file)
{
	enum file_type type = file->mode & FILE_TYPE_BITS;

	return type == FILE_SOCKET ? &hints->sockets : type == FILE_PIPE ? &hints->pipes : NULL;
}

long fd_path_find(struct thread_state *thread, int fd, uint8_t *into, size_t size)
{
	struct path_hints *hints = &thread->path_hints;
	uint64_t bit = fd < 0 ? 0 : UINT64_C(1) << fd % 64;
	struct file_status file;
	uint64_t *file_system = (hints->nameless & bit) && (thread->settings.mode & MODE_STATX) &&
						file_status_read(fd, &file)
					? file_system_of(hints, &file)
					: NULL;

	if (file_system && *file_system && *file_system == file.file_system)
		return (long)path_make(&file, into);

	long length = fd_path_read(fd, into, size);

	if (length > 0 && (into[0] == 's' || into[0] == 'p'))
		hints->nameless |= bit;
	else
		hints->nameless &= ~bit;
	if (file_system && is_made_path(&file, into, length))
		*file_system = file.file_system;
	return length;
}
