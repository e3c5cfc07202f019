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

#include "capture/live/ids.h"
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
#include "core/base/proc.h"
#include "core/base/proc_id.h"
#include "core/base/units.h"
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

/* The registers know of a call that brought no stop, until the thread is back in its own code. */
static int tell_last_syscall(const struct task *task, struct buf *answer)
{
	struct regs regs;
	int64_t number = task->life == TASK_EXITING     ? task->exit_number
			 : regs_fetch(&regs, task->tid) ? regs_syscall_number(&regs)
							: -1;

	if (number < 0 && !task->syscall.entry_ns)
		return NOT_CAPTURED;
	buf_add(answer, &(uint64_t){ number < 0 ? task->syscall.number : (uint64_t)number },
		sizeof(uint64_t));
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

static int tell_boot_time(struct buf *answer)
{
	struct timespec now, up;

	clock_gettime(CLOCK_REALTIME, &now);
	clock_gettime(CLOCK_BOOTTIME, &up);

	int64_t boot_ns = (int64_t)(now.tv_sec - up.tv_sec) * NS_PER_S + now.tv_nsec - up.tv_nsec;

	buf_add(answer, &boot_ns, sizeof boot_ns);
	return 0;
}

/* 0 if it is not known. */
static ino_t namespace_of(pid_t tid, const char *kind)
{
	struct stat namespace;

	return stat(proc_path(tid, "ns/%s", kind).text, &namespace) == 0 ? namespace.st_ino : 0;
}

/* Our id for the thread that `viewer` knows as `id`, or 0. */
static pid_t thread_known_as(pid_t viewer, pid_t id)
{
	return ids_are_foreign(viewer) ? ids_translate(viewer, ID_THREAD, id) : id;
}

/* A key of 0 stands for the thread `tid` itself, which may have left a last name. */
static int tell_pid(pid_t tid, const char *last_name, uint64_t key, struct buf *answer)
{
	enum id_kind kind = key >> 32;
	pid_t id = (pid_t)key;
	bool is_foreign = id && kind != ID_OUR_THREAD && ids_are_foreign(tid);
	int32_t ours = is_foreign ? ids_translate(tid, kind, id) : id ? id : tid;

	buf_add(answer, is_foreign ? &ours : &(int32_t){ 0 }, sizeof ours);
	if (kind == ID_GROUP || kind == ID_SESSION)
		return is_foreign && ours ? 0 : ESRCH;

	const char *name = !id && last_name[0] ? last_name : proc_text(ours, "comm");

	if (!*name)
		return ESRCH;
	buf_add(answer, name, strlen(name) - 1);
	return 0;
}

static int tell_namespace(const struct task *task, pid_t pid, uint32_t flag, struct buf *answer)
{
	pid_t tid = pid ? thread_known_as(task->tid, pid) : task->tid;
	uint64_t inode = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(namespace_kinds); i++)
		if (namespace_kinds[i].flag == flag)
			inode = namespace_of(tid, namespace_kinds[i].name);
	buf_add(answer, &inode, sizeof inode);
	return inode ? 0 : ESRCH;
}

static pid_t pidfd_target(const struct task *task, int pidfd)
{
	return proc_id_to_tid(
		(pid_t)proc_number(proc_text(task->tid, "fdinfo/%d", pidfd), "\nPid:", 10));
}

/* The owner need not be traced, so a task that holds only its ids stands in for it. */
static int tell_of_owner(const struct task *task, enum attribute attribute, uint64_t key,
			 struct buf *answer)
{
	int fd = (int)(key & INT32_MAX), named = (int)(key >> 32);
	pid_t tid = key & FD_KEY_BY_PIDFD ? pidfd_target(task, named)
					  : thread_known_as(task->tid, named);
	struct local_link link;
	struct status status;

	if (!status_read(&status, tid))
		return ESRCH;

	struct process process = { .pid = (pid_t)status.pid };
	struct task owner = { .tid = tid, .process = &process };

	if (attribute == ATTRIBUTE_FD_PATH)
		return tell_fd_path(&owner, fd, answer);
	if (attribute == ATTRIBUTE_FD_LINKED)
		return tell_fd_linked(&owner, fd, answer);
	return descriptor_tell_detail(&owner, fd, answer, &link);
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
	if (fd_key_has_owner(key) &&
	    (attribute == ATTRIBUTE_FD_PATH || attribute == ATTRIBUTE_FD_LINKED ||
	     attribute == ATTRIBUTE_FD_DETAIL))
		return tell_of_owner(task, attribute, key, answer);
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
	else if (attribute == ATTRIBUTE_GENERIC_FAMILY)
		*error = socket_tell_generic_family(task, (uint16_t)key, &answer);
	else if (attribute == ATTRIBUTE_PID)
		*error = tell_pid(task->tid, task->last_name, key, &answer);
	else if (attribute == ATTRIBUTE_LAST_SYSCALL)
		*error = tell_last_syscall(task, &answer);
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
	else if (attribute == ATTRIBUTE_BOOT_TIME)
		*error = tell_boot_time(&answer);
	else
		*error = tell_of_task(task, attribute, key, &answer);
	return *error ? 0 : live_reader_reply(&answer, into, size, error);
}

int live_tell_untraced(pid_t tid, enum attribute attribute, uint64_t key, size_t limit,
		       struct buf *answer)
{
	if (attribute == ATTRIBUTE_PID)
		return tell_pid(tid, "", key, answer);
	if (attribute == ATTRIBUTE_COMMAND)
		return tell_command(tid, limit, answer);
	return ESRCH;
}
