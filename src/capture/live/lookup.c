/*
 * The walk starts at the thread's own root, folder or descriptor in /proc, so it sees the thread's
 * mounts. It takes one component at a time and never lets the kernel follow a link, since the
 * kernel would do so from strata's root. It stops at a FUSE file system: the server may be a tracee
 * that waits for strata, and then neither would ever go on.
 */
#include "capture/live/lookup.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "capture/ptrace/status.h"
#include "capture/symbols/elffile.h"
#include "core/base/compat.h"
#include "core/base/map.h"
#include "core/base/path.h"
#include "core/base/proc.h"
#include "core/base/proc_id.h"
#include "core/base/text.h"

/* The kernel's MAXSYMLINKS and BINPRM_BUF_SIZE, and how many files one exec can go through. */
enum { LINKS_MAX = 40, SCRIPT_HEAD_SIZE = 256, INTERPRETERS_MAX = 7 };

struct location {
	int fd;          /* Opened with O_PATH, or -1. */
	struct buf name; /* As for path_append: the root is "". */
};

struct walker {
	const struct task *task;
	struct buf *answer;
	struct location root, at;
	struct buf rest; /* What is left of the path. */
	struct buf last; /* The component in hand. It is empty if the path ends at `at`. */
	unsigned links;
	bool has_entry;
};

/* The devices that are known not to be FUSE. A mount may give one's number to another. */
static struct map plain_devices;

static const char *location_path(struct location *location)
{
	return path_finish(&location->name);
}

static void location_move(struct location *location, int fd)
{
	if (location->fd >= 0)
		close(location->fd);
	location->fd = fd;
}

static void location_name(struct location *location, const char *path)
{
	location->name.size = 0;
	path_append(&location->name, path, strlen(path));
}

/* Goes to what a link in /proc stands for. False if that has no path, as a pipe has none. */
static bool location_jump(struct location *location, int folder, const char *link)
{
	char path[PATH_MAX] = "";
	int fd = readlinkat(folder, link, path, sizeof path - 1) > 0 && path[0] == '/'
			 ? openat(folder, link, O_PATH | O_CLOEXEC)
			 : -1;
	struct statx file;

	if (fd < 0)
		return false;
	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_NLINK, &file) == 0 &&
	    !file.stx_nlink)
		path[path_link_length(path, strlen(path))] = '\0';
	location_move(location, fd);
	location_name(location, path);
	return true;
}

static void location_free(struct location *location)
{
	location_move(location, -1);
	buf_free(&location->name);
}

/* statfs would ask the server, so the type is read from the thread's list of mounts. */
static bool is_on_fuse(const struct walker *walker, int fd)
{
	struct statx file;
	char numbers[32];

	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &file) != 0)
		return true;

	dev_t device = makedev(file.stx_dev_major, file.stx_dev_minor);

	if (map_get(&plain_devices, device))
		return false;
	snprintf(numbers, sizeof numbers, " %u:%u /", file.stx_dev_major, file.stx_dev_minor);

	/* A thread in a chroot does not list the mount that its root lies within. */
	const char *line = strstr(proc_text(walker->task->tid, "mountinfo"), numbers);

	line = line ? line : strstr(proc_text(getpid(), "mountinfo"), numbers);

	const char *type = line ? strstr(line, " - ") : NULL;

	if (type && starts_with(type, " - fuse"))
		return true;
	map_put(&plain_devices, device, &plain_devices);
	return false;
}

/* The path of the component in hand. The caller frees it. */
static char *last_path(struct walker *walker)
{
	return xasprintf("%s/%s", buf_string(&walker->at.name), buf_string(&walker->last));
}

/* Takes the next component into `last`. False if there is none. */
static bool component_take(struct walker *walker)
{
	const char *rest = buf_string(&walker->rest), *start = rest + strspn(rest, "/");
	size_t length = strcspn(start, "/");

	walker->last.size = 0;
	buf_add(&walker->last, start, length);
	walker->rest.size -= start + length - rest;
	memmove(walker->rest.bytes, start + length, walker->rest.size);
	return length;
}

/* Makes the walk go through `path` before the rest. */
static void path_insert(struct walker *walker, const char *path)
{
	char *whole = xasprintf("%s%s", path, buf_string(&walker->rest));

	walker->rest.size = 0;
	buf_text(&walker->rest, whole);
	free(whole);
	if (path[0] != '/')
		return;
	location_move(&walker->at, fcntl(walker->root.fd, F_DUPFD_CLOEXEC, 0));
	location_name(&walker->at, location_path(&walker->root));
}

/* Returns 0 or an errno, as do the next two. */
static int folder_enter(struct walker *walker)
{
	const char *name = buf_string(&walker->last);
	bool is_parent = strcmp(name, "..") == 0;

	if (is_parent && strcmp(location_path(&walker->at), location_path(&walker->root)) == 0)
		return 0;

	int fd = openat(walker->at.fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0)
		return errno;
	if (is_parent)
		step_add(walker->answer, STEP_FOLDER, location_path(&walker->at), "");
	location_move(&walker->at, fd);
	path_append(&walker->at.name, name, walker->last.size);
	return 0;
}

/* What the thread would read in the link "self" or "thread-self" of the procfs at hand. */
static void self_link_read(const struct walker *walker, bool is_thread, char text[PATH_MAX])
{
	pid_t ids[2] = { walker->task->process->pid, walker->task->tid };
	struct stat here, ours;
	struct status status;
	bool is_ours = fstat(walker->at.fd, &here) == 0 && stat("/proc", &ours) == 0 &&
		       here.st_dev == ours.st_dev;

	for (size_t i = 0; i < ARRAY_LENGTH(ids); i++)
		ids[i] = !is_ours && status_read(&status, ids[i]) ? (pid_t)status.inner_tid
								  : proc_id_of(ids[i]);
	if (is_thread)
		snprintf(text, PATH_MAX, "%d/task/%d", ids[0], ids[1]);
	else
		snprintf(text, PATH_MAX, "%d", ids[0]);
}

/* EINVAL means that the component is there, and leads no further. */
static int link_follow(struct walker *walker)
{
	const char *name = buf_string(&walker->last);
	char text[PATH_MAX] = "";
	struct statfs system;
	bool is_self = strcmp(name, "self") == 0, is_thread = strcmp(name, "thread-self") == 0;
	int error = readlinkat(walker->at.fd, name, text, sizeof text - 1) < 0 ? errno : 0;
	bool is_proc = (!error || is_self || is_thread) && fstatfs(walker->at.fd, &system) == 0 &&
		       system.f_type == PROC_SUPER_MAGIC;

	if (is_proc && (is_self || is_thread))
		self_link_read(walker, is_thread, text);
	else if (error)
		return error;
	if (is_proc && !thread_is_at_event(&walker->task->thread) &&
	    isdigit((unsigned char)name[0]))
		return ESTALE; /* The thread has run on, and its descriptor may be another by now.
				*/
	if (is_proc && text[0] != '/' && strchr(text, ':'))
		return EINVAL;
	if (++walker->links > LINKS_MAX)
		return ELOOP;

	char *path = last_path(walker);

	if (!walker->rest.size && !walker->has_entry)
		step_add(walker->answer, STEP_ENTRY, path, "");
	walker->has_entry |= !walker->rest.size;
	step_add(walker->answer, STEP_LINK, path, text);
	free(path);
	if (is_proc && text[0] == '/')
		return location_jump(&walker->at, walker->at.fd, name) ? 0 : EACCES;
	path_insert(walker, text);
	return 0;
}

static int component_pass(struct walker *walker, bool follows)
{
	const char *name = buf_string(&walker->last);
	bool is_dots = strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
	char byte;

	if (is_on_fuse(walker, walker->at.fd))
		return EDEADLK;
	if (!walker->rest.size && !is_dots && follows)
		return link_follow(walker);
	if (!walker->rest.size && !is_dots)
		return readlinkat(walker->at.fd, name, &byte, 1) < 0 ? errno : EINVAL;

	int error = folder_enter(walker);

	if (error == ENOTDIR)
		error = link_follow(walker);
	return error == EINVAL ? ENOTDIR : error;
}

/* Walks from `at`, and adds the steps. Returns whether the path was found. */
static bool path_walk(struct walker *walker, const char *path, bool follows)
{
	struct buf end = { 0 };
	int error = 0;

	walker->rest.size = walker->links = 0;
	walker->has_entry = false;
	path_insert(walker, path);
	while (!error && component_take(walker))
		error = component_pass(walker, follows);

	enum step_kind kind = !error || error == EINVAL ? STEP_FOUND
			      : error == ENOENT || error == ENOTDIR || error == ELOOP
				      ? STEP_MISSING
				      : STEP_UNKNOWN;
	char *rest = xasprintf("%s%s", buf_string(&walker->last), buf_string(&walker->rest));

	buf_text(&end, buf_string(&walker->at.name));
	path_append_unresolved(&end, rest);
	step_add(walker->answer, kind, path_finish(&end), "");
	free(rest);
	buf_free(&end);
	return kind == STEP_FOUND;
}

static char *loader_of(const char *path)
{
	struct stat status;
	const char *why;
	struct elffile *file = elffile_open(path, &status, &why);

	if (!file)
		return NULL;

	const GElf_Phdr *segment = elffile_segment(file, PT_INTERP);
	char *loader =
		segment && segment->p_filesz <= PATH_MAX
			? xstrdup(string_at(
				  elffile_range(file, segment->p_offset, segment->p_filesz), 0))
			: NULL;

	elffile_free(file);
	return loader;
}

/* What the #! line or the PT_INTERP of a regular file names, or NULL. The caller frees it. */
static char *interpreter_of(const char *path)
{
	char head[SCRIPT_HEAD_SIZE + 1] = "";
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return NULL;

	bool is_script = read(fd, head, SCRIPT_HEAD_SIZE) > 0 && starts_with(head, "#!");
	const char *start = head + 2 + strspn(head + 2, " \t");

	close(fd);
	return is_script ? xstrndup(start, strcspn(start, " \t\n")) : loader_of(path);
}

/* The interpreter of the file that the walk has found, as for interpreter_of. */
static char *interpreter_find(struct walker *walker)
{
	struct stat file;

	if (walker->last.size)
		location_move(&walker->at, openat(walker->at.fd, buf_string(&walker->last),
						  O_PATH | O_NOFOLLOW | O_CLOEXEC));
	if (is_on_fuse(walker, walker->at.fd) || fstat(walker->at.fd, &file) != 0 ||
	    !S_ISREG(file.st_mode) || !(file.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
		return NULL;
	return interpreter_of(proc_path(getpid(), "fd/%d", walker->at.fd).text);
}

/* An interpreter with a relative path is sought from the working folder, not from the script. */
static void interpreters_walk(struct walker *walker)
{
	bool goes_on = true;

	for (int i = 0; goes_on && i < INTERPRETERS_MAX; i++) {
		char *path = interpreter_find(walker);

		goes_on = path && path[0] &&
			  location_jump(&walker->at, AT_FDCWD,
					proc_path(walker->task->tid, "cwd").text) &&
			  path_walk(walker, path, true);
		free(path);
	}
}

static bool walker_start(struct walker *walker, const struct lookup_question *question)
{
	pid_t tid = walker->task->tid;
	struct proc_path start = question->flags & LOOKUP_OF_PROGRAM ? proc_path(tid, "exe")
				 : question->dirfd == AT_FDCWD
					 ? proc_path(tid, "cwd")
					 : proc_path(tid, "fd/%d", question->dirfd);

	if (!location_jump(&walker->root, AT_FDCWD, proc_path(tid, "root").text))
		return false;
	step_add(walker->answer, STEP_ROOT, location_path(&walker->root), "");
	if ((question->flags & LOOKUP_IN_ROOT) &&
	    !location_jump(&walker->root, AT_FDCWD, start.text))
		return false;
	if (question->path[0] == '/')
		return true;
	return (thread_is_at_event(&walker->task->thread) || question->dirfd == AT_FDCWD ||
		(question->flags & LOOKUP_OF_PROGRAM)) &&
	       location_jump(&walker->at, AT_FDCWD, start.text);
}

int lookup_tell(const struct task *task, const struct lookup_question *question, struct buf *answer)
{
	struct walker walker = { task, answer, .root.fd = -1, .at.fd = -1 };
	bool has_started = walker_start(&walker, question);

	if (has_started && path_walk(&walker, question->path, question->flags & LOOKUP_FOLLOWS) &&
	    (question->flags & LOOKUP_EXECUTES))
		interpreters_walk(&walker);
	if (question->flags & LOOKUP_MOUNTS)
		map_free(&plain_devices);
	location_free(&walker.root);
	location_free(&walker.at);
	buf_free(&walker.rest);
	buf_free(&walker.last);
	return has_started ? 0 : EBADF;
}
