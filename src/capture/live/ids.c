/*
 * Linux 6.11 translates a thread's id by an ioctl on the namespace. A group or a session has the id
 * of its leader, but may outlive it. Those, and threads on older kernels, are searched for in
 * /proc, whose status files list each id at every level from that of /proc down to the thread's
 * own.
 */
#include "capture/live/ids.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/nsfs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/proc.h"

#ifndef NS_GET_PID_FROM_PIDNS
#define NS_GET_PID_FROM_PIDNS _IOR(NSIO, 0x6, int)
#endif

enum { LEVELS_MAX = 33, HINTS = 1024 };

/* One id, as each namespace numbers it. A level at which it has no number holds 0. */
struct levels {
	int count;
	pid_t ids[LEVELS_MAX];
};

struct search {
	enum id_kind kind;
	pid_t id;
	ino_t namespace;
	int level, our_level;
};

static struct levels levels_read(pid_t tid, enum id_kind kind)
{
	const char *key = kind == ID_GROUP     ? "\nNSpgid:"
			  : kind == ID_SESSION ? "\nNSsid:"
					       : "\nNSpid:";
	char *at = strstr(proc_text(tid, "status"), key);
	struct levels levels = { 0 };

	if (!at)
		return levels;
	for (at += strlen(key); *at == '\t' && levels.count < LEVELS_MAX;)
		levels.ids[levels.count++] = (pid_t)strtol(at + 1, &at, 10);
	return levels;
}

static int level_of(pid_t tid)
{
	return levels_read(tid, ID_THREAD).count - 1;
}

static int namespace_open(pid_t tid)
{
	return open(proc_path(tid, "ns/pid").text, O_RDONLY | O_CLOEXEC);
}

/* The namespace that is `steps` above the thread's own, or 0 if that is not known. */
static ino_t namespace_above(pid_t tid, int steps)
{
	int fd = namespace_open(tid);
	struct stat file;

	for (; fd >= 0 && steps > 0; steps--) {
		int parent = ioctl(fd, NS_GET_PARENT);

		close(fd);
		fd = parent;
	}
	if (fd < 0)
		return 0;

	ino_t inode = fstat(fd, &file) == 0 ? file.st_ino : 0;

	close(fd);
	return inode;
}

/* A namespace beside the viewer's has the same numbers at the same level. */
static pid_t search_try(const struct search *search, pid_t tid)
{
	struct levels levels = levels_read(tid, search->kind);

	if (levels.count <= search->level || levels.ids[search->level] != search->id ||
	    namespace_above(tid, levels.count - 1 - search->level) != search->namespace)
		return 0;
	return levels.ids[search->our_level];
}

/* These two set `holder` to the last thread that they tried. */
static pid_t search_threads(const struct search *search, pid_t pid, pid_t *holder)
{
	DIR *folder = level_of(pid) >= search->level ? opendir(proc_path(pid, "task").text) : NULL;
	pid_t found = 0;

	if (!folder)
		return 0;
	while (!found && proc_next_tid(folder, holder))
		found = search_try(search, *holder);
	closedir(folder);
	return found;
}

static pid_t search_processes(const struct search *search, pid_t *holder)
{
	DIR *folder = opendir("/proc");
	pid_t found = 0;

	if (!folder)
		return 0;
	while (!found && proc_next_tid(folder, holder))
		found = search->kind == ID_THREAD ? search_threads(search, *holder, holder)
						  : search_try(search, *holder);
	closedir(folder);
	return found;
}

/* The thread that last had the id is tried first. Ids are reused, so it is checked like any other.
 */
static pid_t id_search(pid_t viewer, enum id_kind kind, pid_t id)
{
	static pid_t holders[HINTS];
	pid_t *holder = &holders[(unsigned)id % HINTS];
	struct search search = { kind, id, namespace_above(viewer, 0), level_of(viewer),
				 level_of(getpid()) };

	if (!search.namespace || search.our_level < 0 || search.level <= search.our_level)
		return 0;

	pid_t found = search_try(&search, *holder);

	return found ? found : search_processes(&search, holder);
}

/* 0 if there is no such thread, and -1 if the kernel can't be asked. */
static pid_t thread_ask(pid_t viewer, pid_t id)
{
	int fd = namespace_open(viewer);

	if (fd < 0)
		return 0;

	pid_t tid = ioctl(fd, NS_GET_PID_FROM_PIDNS, (unsigned long)id);

	if (tid < 0 && errno == ESRCH)
		tid = 0;
	close(fd);
	return tid;
}

bool ids_are_foreign(pid_t viewer)
{
	struct stat theirs, ours;

	if (stat(proc_path(viewer, "ns/pid").text, &theirs) == 0 &&
	    stat(proc_path(getpid(), "ns/pid").text, &ours) == 0)
		return theirs.st_ino != ours.st_ino;
	/* The namespace of a thread that is not dumpable is closed to us, but its status is not. */
	return level_of(viewer) > level_of(getpid());
}

pid_t ids_translate(pid_t viewer, enum id_kind kind, pid_t id)
{
	pid_t tid = thread_ask(viewer, id);

	if (kind == ID_THREAD && tid >= 0)
		return tid;
	if (tid > 0 && (kind == ID_GROUP ? getpgid(tid) : getsid(tid)) == tid)
		return tid;
	return id_search(viewer, kind, id);
}
