/*
 * Each attribute has a function here that looks it up in /proc or by ptrace. Those that depend on
 * the thread's registers, memory or descriptors are refused once the thread has moved on.
 */
#include "capture/live/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <net/if.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "capture/live/lookup.h"
#include "capture/live/waits/blocked.h"
#include "capture/patch/details.h"
#include "capture/patch/stacks.h"
#include "capture/probe/probe.h"
#include "capture/ptrace/request.h"
#include "capture/ptrace/status.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/descriptor.h"
#include "capture/remote/memory.h"
#include "capture/symbols/variables.h"
#include "core/base/compat.h"
#include "core/base/proc.h"
#include "core/event/attributes.h"
#include "core/event/namespaces.h"

static struct proc_path fd_link(const struct task *task, int fd)
{
	return fd == AT_FDCWD ? proc_path(task->tid, "cwd") : proc_path(task->tid, "fd/%d", fd);
}

/* It never asks a file system's server, which may be a tracee. */
static bool file_examine(const char *path, int flags, struct statx *file)
{
	return statx(AT_FDCWD, path, flags | AT_STATX_DONT_SYNC, STATX_INO | STATX_NLINK, file) ==
	       0;
}

static bool path_names(const char *path, const struct statx *file)
{
	struct statx named;

	return file_examine(path, AT_SYMLINK_NOFOLLOW, &named) && named.stx_ino == file->stx_ino &&
	       named.stx_dev_major == file->stx_dev_major &&
	       named.stx_dev_minor == file->stx_dev_minor;
}

/* Each of these appends its answer and returns 0, or returns an errno. */

static int tell_fd_path(const struct task *task, int fd, struct buf *answer)
{
	ssize_t length = readlink(fd_link(task, fd).text, buf_room(answer, PATH_MAX), PATH_MAX);

	if (length < 0)
		return errno;
	answer->size += length;
	return 0;
}

/*
 * A file that was removed may have other links, so the name is tried too. It starts at strata's
 * root, or at the thread's if that has other mounts.
 */
static int tell_fd_linked(const struct task *task, int fd, struct buf *answer)
{
	struct buf link = { 0 };
	struct statx file;
	int error = tell_fd_path(task, fd, &link);
	char *rooted = xasprintf("%s%s", proc_path(task->tid, "root").text, buf_string(&link));

	buf_char(answer,
		 (char)(!error && file_examine(fd_link(task, fd).text, 0, &file) &&
			file.stx_nlink &&
			(path_names(buf_string(&link), &file) || path_names(rooted, &file))));
	free(rooted);
	buf_free(&link);
	return error;
}

static int tell_fd_detail(struct task *task, int fd, struct buf *answer)
{
	struct local_link link;
	int error = descriptor_tell_detail(task, fd, answer, &link);

	details_teach(task, fd, link);
	return error;
}

static int tell_descriptors(const struct task *task, struct buf *answer)
{
	DIR *folder = opendir(proc_path(task->tid, "fd").text);

	if (!folder)
		return errno;
	for (int fd; proc_next_number(folder, &fd);) {
		const char *path = proc_fd_target(task->tid, fd);

		if (!*path)
			continue;
		buf_add(answer, &(int32_t){ fd }, sizeof(int32_t));
		buf_add(answer, path, strlen(path) + 1);
	}
	closedir(folder);
	return 0;
}

static int tell_lookup(const struct task *task, const uint8_t *asked, struct buf *answer)
{
	struct lookup_question question;

	memcpy(&question, asked, sizeof question);
	return lookup_tell(task, &question, answer);
}

static int tell_siginfo(const struct task *task, struct buf *answer)
{
	siginfo_t info;

	if (request_try(PTRACE_GETSIGINFO, task->tid, 0, (uintptr_t)&info) != 0)
		return errno;
	buf_add(answer, &info, sizeof info);
	return 0;
}

static int tell_ip(const struct task *task, struct buf *answer)
{
	struct regs regs;

	if (!regs_fetch(&regs, task->tid))
		return errno;
	buf_add(answer, &(uint64_t){ regs_ip(&regs) }, sizeof(uint64_t));
	return 0;
}

static int tell_signal_frame(struct task *task, struct buf *answer)
{
	const struct syscall *syscall = &task->syscall;
	uint64_t addresses[2];
	uint32_t halves[2];

	sigframe_mask_halves(syscall->abi, syscall->policy == POLICY_SIGRETURN, syscall->sp,
			     addresses);
	for (int i = 0; i < 2; i++)
		if (!memory_read(task, addresses[i], &halves[i], sizeof halves[i]))
			return EFAULT;
	buf_add(answer, halves, sizeof halves);
	return 0;
}

static int tell_interface(unsigned index, struct buf *answer)
{
	char name[IF_NAMESIZE];

	if (!if_indextoname(index, name))
		return errno;
	buf_text(answer, name);
	return 0;
}

static int tell_utc_offset(time_t when, struct buf *answer)
{
	struct tm local;

	if (!localtime_r(&when, &local))
		return errno;
	buf_add(answer, &(int32_t){ (int32_t)local.tm_gmtoff }, sizeof(int32_t));
	return 0;
}

/* 0 if it is not known. */
static ino_t namespace_of(pid_t tid, const char *kind)
{
	struct stat namespace;

	return stat(proc_path(tid, "ns/%s", kind).text, &namespace) == 0 ? namespace.st_ino : 0;
}

/* Only traced threads are looked for. Returns 0 if there is none. */
static pid_t pid_translate(ino_t namespace, pid_t inner)
{
	struct status status;

	MAP_FOR_EACH (entry, &tasks)
		if (status_read(&status, (pid_t)entry->key) &&
		    status.inner_tid == (uint64_t)inner &&
		    namespace_of((pid_t)entry->key, "pid") == namespace)
			return (pid_t)entry->key;
	return 0;
}

/* `pid` is as the thread `tid` knows it, or 0 for that thread, which may have left a last name. */
static int tell_pid(pid_t tid, const char *last_name, pid_t pid, struct buf *answer)
{
	ino_t namespace = pid ? namespace_of(tid, "pid") : 0;
	bool is_foreign = namespace && namespace != namespace_of(getpid(), "pid");
	int32_t ours = is_foreign ? pid_translate(namespace, pid) : pid ? pid : tid;
	const char *name = !pid && last_name[0] ? last_name : proc_text(ours, "comm");

	if (!*name)
		return ESRCH;
	buf_add(answer, is_foreign ? &ours : &(int32_t){ 0 }, sizeof ours);
	buf_add(answer, name, strlen(name) - 1);
	return 0;
}

static int tell_namespace(const struct task *task, pid_t pid, uint32_t flag, struct buf *answer)
{
	ino_t own = namespace_of(task->tid, "pid");
	uint64_t inode = 0;

	if (pid && own != namespace_of(getpid(), "pid") && !(pid = pid_translate(own, pid)))
		return ESRCH;
	for (size_t i = 0; i < ARRAY_LENGTH(namespace_kinds); i++)
		if (namespace_kinds[i].flag == flag)
			inode = namespace_of(pid ? pid : task->tid, namespace_kinds[i].name);
	buf_add(answer, &inode, sizeof inode);
	return inode ? 0 : ESRCH;
}

static int tell_variable(const struct task *task, uint64_t address, struct buf *answer)
{
	struct maps maps;
	int error = -maps_read(&maps, task->tid);

	if (!error && !variable_name(task->tid, &maps, address, answer))
		error = ENODATA;
	maps_free(&maps);
	return error;
}

static int tell_cpu_time(struct task *task, struct buf *answer)
{
	task_note_cpu_time(task);
	buf_add(answer, &task->process->cpu_ns, sizeof task->process->cpu_ns);
	return task->process->cpu_ns ? 0 : ESRCH;
}

static int tell_command(pid_t tid, size_t limit, struct buf *answer)
{
	int fd = open(proc_path(tid, "cmdline").text, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return errno;

	ssize_t size = read(fd, buf_room(answer, limit), limit);

	close(fd);
	answer->size += MAX(size, 0);
	return 0;
}

static int tell_schedule(pid_t tid, struct buf *answer)
{
	const struct task *task = task_find(tid);
	char *rest;

	if (!task)
		return ESRCH;

	struct schedule_attribute attribute = { .stops = task->stops, .held_ns = task->held_ns };

	attribute.cpu_ns = strtoull(proc_text(tid, "schedstat"), &rest, 10);
	attribute.queued_ns = strtoull(rest, NULL, 10);
	buf_add(answer, &attribute, sizeof attribute);
	return 0;
}

static int tell_of_task(struct task *task, enum attribute attribute, uint64_t key,
			struct buf *answer)
{
	bool is_frozen = tracer.options->freeze.at_end && tracer.is_ending;

	if (attribute == ATTRIBUTE_WAIT_REASON && is_frozen) {
		blocked_tell(task, answer);
		return 0;
	}
	if (!thread_is_at_event(&task->thread) && attribute != ATTRIBUTE_ENVIRON_READERS &&
	    !(attribute == ATTRIBUTE_STACK && is_frozen)) {
		tracer.counts.misses +=
			attribute == ATTRIBUTE_MEMORY || attribute == ATTRIBUTE_FD_PATH;
		return NOT_CAPTURED;
	}
	if (attribute == ATTRIBUTE_FD_PATH)
		return tell_fd_path(task, (int)key, answer);
	if (attribute == ATTRIBUTE_FD_LINKED)
		return tell_fd_linked(task, (int)key, answer);
	if (attribute == ATTRIBUTE_FD_NETLINK)
		return descriptor_tell_netlink(task, (int)key, answer);
	if (attribute == ATTRIBUTE_FD_DETAIL)
		return tell_fd_detail(task, (int)key, answer);
	if (attribute == ATTRIBUTE_SOCKETS)
		return descriptor_tell_socket(task, (int)key, answer);
	if (attribute == ATTRIBUTE_SIGINFO)
		return tell_siginfo(task, answer);
	if (attribute == ATTRIBUTE_NAMESPACE)
		return tell_namespace(task, (pid_t)(key >> 32), (uint32_t)key, answer);
	if (attribute == ATTRIBUTE_IP)
		return tell_ip(task, answer);
	if (attribute == ATTRIBUTE_SIGNAL_FRAME)
		return tell_signal_frame(task, answer);
	if (!probe_tell(task, attribute, answer))
		return NOT_CAPTURED;
	if (attribute == ATTRIBUTE_STACK && thread_is_at_event(&task->thread))
		stacks_teach(task);
	return 0;
}

size_t live_reader_ask(struct live_reader *self, enum attribute attribute, uint64_t key,
		       uint8_t *into, size_t size, int *error)
{
	static struct buf answer;
	struct task *task = CONTAINER_OF(self, struct task, thread.live_reader);

	if (attribute == ATTRIBUTE_MEMORY && thread_is_at_event(&task->thread))
		return memory_read_some(task, key, into, size, error);
	answer.size = 0;
	if (attribute == ATTRIBUTE_INTERFACE)
		*error = tell_interface(key, &answer);
	else if (attribute == ATTRIBUTE_PID)
		*error = tell_pid(task->tid, task->last_name, (pid_t)key, &answer);
	else if (attribute == ATTRIBUTE_VARIABLE)
		*error = tell_variable(task, key, &answer);
	else if (attribute == ATTRIBUTE_CPU_TIME)
		*error = tell_cpu_time(task, &answer);
	else if (attribute == ATTRIBUTE_COMMAND)
		*error = tell_command(task->tid, size, &answer);
	else if (attribute == ATTRIBUTE_SOCKETS && key == ALL_SOCKETS)
		*error = descriptor_tell_all_sockets(task, &answer, size);
	else if (attribute == ATTRIBUTE_WATCHES)
		*error = descriptor_tell_watches(task, (int)key, &answer, size);
	else if (attribute == ATTRIBUTE_SCHEDULE)
		*error = tell_schedule((pid_t)key, &answer);
	else if (attribute == ATTRIBUTE_LOOKUP)
		*error = tell_lookup(task, into, &answer);
	else if (attribute == ATTRIBUTE_DESCRIPTORS)
		*error = tell_descriptors(task, &answer);
	else if (attribute == ATTRIBUTE_UTC_OFFSET)
		*error = tell_utc_offset((time_t)key, &answer);
	else
		*error = tell_of_task(task, attribute, key, &answer);
	return *error ? 0 : live_reader_reply(&answer, into, size, error);
}

int live_tell_untraced(pid_t tid, enum attribute attribute, uint64_t key, size_t limit,
		       struct buf *answer)
{
	if (attribute == ATTRIBUTE_PID)
		return tell_pid(tid, "", (pid_t)key, answer);
	if (attribute == ATTRIBUTE_COMMAND)
		return tell_command(tid, limit, answer);
	return ESRCH;
}
