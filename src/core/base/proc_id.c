#include "core/base/proc_id.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/base/alloc.h"
#include "core/base/compat.h"
#include "core/base/diag.h"
#include "core/base/proc.h"
#include "core/base/text.h"

enum { NAMESPACE_LEVELS_MAX = 33, DEPTH_UNSEEN = -1, CACHED_THREADS = 1024 };

/* A thread's process in our namespace, and the thread's own id in /proc. */
struct thread_hint {
	pid_t pid, id;
};

/* The numbers on the line that starts with `key`. Returns how many, or -1 if there is no file. */
static int read_ids(const char *path, const char *key, pid_t ids[NAMESPACE_LEVELS_MAX])
{
	FILE *file = fopen(path, "re");
	char line[512];
	int count = 0;

	if (!file)
		return -1;
	while (!count && fgets(line, sizeof line, file)) {
		char *rest = line + strlen(key);

		while (starts_with(line, key) && count < NAMESPACE_LEVELS_MAX &&
		       (ids[count] = (pid_t)strtol(rest, &rest, 10)) > 0)
			count++;
	}
	fclose(file);
	return count;
}

static enum { CHECK_ALWAYS, CHECK_ONCE, CHECKED } checks;

void proc_id_check_once(bool is_once)
{
	checks = is_once ? CHECK_ONCE : CHECK_ALWAYS;
}

/* How far our namespace is below that of /proc. A program may mount another /proc at any time. */
static int namespace_depth(void)
{
	static dev_t device;
	static int depth = DEPTH_UNSEEN;
	pid_t ids[NAMESPACE_LEVELS_MAX];
	struct stat root;

	if (checks == CHECKED)
		return depth;
	if (stat("/proc", &root) != 0)
		return DEPTH_UNSEEN;
	if (root.st_dev != device || depth == DEPTH_UNSEEN) {
		int count = read_ids("/proc/self/status", "NSpid:", ids);

		/* A kernel without pid namespaces has no such line. */
		depth = count < 0 ? DEPTH_UNSEEN : MAX(count - 1, 0);
		device = root.st_dev;
	}
	checks = checks == CHECK_ONCE ? CHECKED : checks;
	return depth;
}

/* A pidfd's fdinfo has the id by which the /proc that it is read from knows the process. */
static pid_t id_of_leader(pid_t pid)
{
	int fd = (int)syscall(SYS_pidfd_open, pid, 0);
	pid_t ids[NAMESPACE_LEVELS_MAX];
	struct proc_path path;

	if (fd < 0)
		return 0;
	snprintf(path.text, sizeof path.text, "/proc/self/fdinfo/%d", fd);

	int count = read_ids(path.text, "Pid:", ids);

	close(fd);
	return count > 0 ? ids[0] : 0;
}

/* The thread's id at our depth, which may be that of a namespace beside ours. */
static pid_t tid_at_depth(pid_t leader_id, pid_t id, int depth)
{
	pid_t ids[NAMESPACE_LEVELS_MAX];
	struct proc_path path;

	snprintf(path.text, sizeof path.text, "/proc/%d/task/%d/status", leader_id, id);
	return read_ids(path.text, "NSpid:", ids) > depth ? ids[depth] : 0;
}

static bool has_thread(pid_t pid, pid_t tid)
{
	return pid > 0 && (tgkill(pid, tid, 0) == 0 || errno == EPERM);
}

static pid_t find_process_of(pid_t tid, int depth)
{
	static pid_t pid;

	if (has_thread(pid, tid))
		return pid;

	DIR *folder = opendir("/proc");
	bool is_found = false;

	if (!folder)
		return 0;
	for (pid_t id; !is_found && proc_next_number(folder, &id);) {
		pid = tid_at_depth(id, id, depth);
		is_found = has_thread(pid, tid);
	}
	closedir(folder);
	return is_found ? pid : 0;
}

static pid_t find_thread_in(pid_t leader_id, pid_t tid, int depth)
{
	struct proc_path path;
	pid_t found = 0;

	snprintf(path.text, sizeof path.text, "/proc/%d/task", leader_id);

	DIR *folder = opendir(path.text);

	if (!folder)
		return 0;
	for (pid_t id; !found && proc_next_number(folder, &id);)
		if (tid_at_depth(leader_id, id, depth) == tid)
			found = id;
	closedir(folder);
	return found;
}

/*
 * Before Linux 6.9 only a leader has a pidfd, so a thread is looked for among its leader's. Ids are
 * reused, so what was found earlier is checked each time.
 */
static pid_t id_of_thread(pid_t tid, int depth)
{
	static struct thread_hint hints[CACHED_THREADS];
	struct thread_hint *hint = &hints[tid % CACHED_THREADS];

	if (hint->id && tid_at_depth(id_of_leader(hint->pid), hint->id, depth) == tid)
		return hint->id;
	if (kill(tid, 0) != 0 && errno == ESRCH)
		return 0;
	hint->pid = find_process_of(tid, depth);
	hint->id = find_thread_in(id_of_leader(hint->pid), tid, depth);
	return hint->id;
}

pid_t proc_id_of(pid_t tid)
{
	int depth = tid > 0 ? namespace_depth() : DEPTH_UNSEEN;

	if (depth <= 0)
		return depth == 0 ? tid : 0;

	pid_t id = id_of_leader(tid);

	return id ? id : id_of_thread(tid, depth);
}

pid_t proc_id_to_tid(pid_t id)
{
	int depth = id > 0 ? namespace_depth() : DEPTH_UNSEEN;

	if (depth <= 0)
		return depth == 0 ? id : 0;

	pid_t tid = tid_at_depth(id, id, depth);

	return proc_id_of(tid) == id ? tid : 0;
}

void proc_id_require(void)
{
	if (!proc_id_of(getpid()))
		diag_fail(
			"/proc is not mounted, or is that of a pid namespace in which strata can't "
			"find itself; mount one for this namespace: mount -t proc proc /proc");
}
