#include "core/base/proc.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/alloc.h"
#include "core/base/buf.h"
#include "core/base/proc_id.h"

enum { READ_SIZE = 4096 };

__attribute__((format(printf, 2, 0))) static struct proc_path path_of(pid_t tid, const char *format,
								      va_list arguments)
{
	struct proc_path path;
	int length = snprintf(path.text, sizeof path.text, "/proc/%d/", proc_id_of(tid));

	vsnprintf(path.text + length, sizeof path.text - length, format, arguments);
	return path;
}

struct proc_path proc_path(pid_t tid, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	struct proc_path path = path_of(tid, format, arguments);
	va_end(arguments);
	return path;
}

char *proc_text(pid_t tid, const char *format, ...)
{
	static struct buf text;
	va_list arguments;

	va_start(arguments, format);
	int fd = open(path_of(tid, format, arguments).text, O_RDONLY | O_CLOEXEC);
	va_end(arguments);

	text.size = 0;
	for (ssize_t got; fd >= 0 && (got = read(fd, buf_room(&text, READ_SIZE), READ_SIZE)) > 0;)
		text.size += got;
	if (fd >= 0)
		close(fd);
	buf_string(&text);
	return text.bytes;
}

const char *proc_fd_target(pid_t tid, int fd)
{
	static char target[PATH_MAX];
	ssize_t length = readlink(proc_path(tid, "fd/%d", fd).text, target, sizeof target - 1);

	target[MAX(length, 0)] = '\0';
	return target;
}

uint64_t proc_number(const char *text, const char *key, int base)
{
	const char *at = strstr(text, key);

	return at ? strtoull(at + strlen(key), NULL, base) : 0;
}

uint64_t proc_stat_field(pid_t tid, int number)
{
	enum { NAME_FIELD = 2 };
	const char *field = strrchr(proc_text(tid, "stat"), ')');

	for (int i = NAME_FIELD; field && i < number; i++)
		field = strchr(field + 1, ' ');
	return field ? strtoull(field, NULL, 10) : 0;
}

bool proc_next_number(DIR *folder, int *number)
{
	for (struct dirent *entry; (entry = readdir(folder));) {
		char *end;

		*number = (int)strtol(entry->d_name, &end, 10);
		if (!*end)
			return true;
	}
	return false;
}

bool proc_next_tid(DIR *folder, pid_t *tid)
{
	for (pid_t id; proc_next_number(folder, &id);)
		if ((*tid = proc_id_to_tid(id)))
			return true;
	return false;
}

static bool is_zombie(pid_t tid)
{
	const char *name_end = strrchr(proc_text(tid, "stat"), ')');

	return name_end && name_end[1] && name_end[2] == 'Z';
}

pid_t proc_live_thread(pid_t tid)
{
	DIR *folder = is_zombie(tid) ? opendir(proc_path(tid, "task").text) : NULL;
	pid_t live = tid;

	if (!folder)
		return tid;
	for (pid_t other; live == tid && proc_next_tid(folder, &other);)
		if (!is_zombie(other))
			live = other;
	closedir(folder);
	return live;
}
