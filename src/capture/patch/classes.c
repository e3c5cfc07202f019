#include "capture/patch/classes.h"

#include <errno.h>
#include <linux/kcmp.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "capture/agent/rule.h"
#include "capture/patch/agent.h"
#include "capture/patch/plans.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/descriptor.h"
#include "capture/remote/memory.h"
#include "core/base/compat.h"
#include "core/base/proc.h"

#define IN_CLASSES(member) (AGENT_TABLES + offsetof(struct agent_tables, classes.member))

static bool classes_are_needed(void)
{
	return tracer.has_agent && (plans_policy_needs() & (NEED_ORDER | NEED_PROTOCOLS));
}

/* The table is mapped with the rules, which may have failed. */
static bool has_table(const struct task *task)
{
	return agent_of(task)->plans_mapped > 0;
}

bool classes_apply_to(const struct task *task)
{
	return !task->vfork.is_child;
}

static void class_set(struct task *task, uint32_t fd, uint8_t class)
{
	if (fd < CLASSED_DESCRIPTORS)
		memory_poke(task, IN_CLASSES(of) + fd, &class, sizeof class);
}

/* It writes only where something is known, so that the table's other pages stay untouched. */
static void classes_clear(struct task *task, uint32_t first, uint32_t last)
{
	static const uint8_t zeros[4096];
	uint8_t known[sizeof zeros];
	size_t end = MIN(last, CLASSED_DESCRIPTORS - 1) + 1;

	for (size_t fd = first; fd < end; fd += sizeof zeros) {
		size_t size = MIN(end - fd, sizeof zeros);

		if (!memory_peek(task, IN_CLASSES(of) + fd, known, size) ||
		    memcmp(known, zeros, size) != 0)
			memory_poke(task, IN_CLASSES(of) + fd, zeros, size);
	}
}

static void classes_make_void(struct task *task)
{
	agent_of(task)->has_void_classes = true;
	if (has_table(task))
		memory_poke(task, IN_CLASSES(is_void), &(uint64_t){ true }, sizeof(uint64_t));
}

/*
 * Where kcmp is denied, as by Docker's default profile, the threads of a process count as sharing.
 */
static bool share_descriptors(const struct task *one, const struct task *other)
{
	long order = syscall(SYS_kcmp, one->tid, other->tid, KCMP_FILES, 0, 0);

	return order < 0 ? one->process == other->process : order == 0;
}

/* Another thread that uses the task's table, or NULL. An exiting one has no descriptors left. */
static const struct task *other_user(const struct task *task)
{
	if (task_space(task)->tasks == 1 || task->life == TASK_EXITING || !classes_apply_to(task))
		return NULL;
	SPACE_FOR_EACH_TASK (other, task_space(task))
		if (other != task && other->life != TASK_EXITING && other->ring &&
		    classes_apply_to(other))
			return other;
	return NULL;
}

void classes_thread_joins(struct task *through, const struct task *task)
{
	struct agent *agent = agent_of(task);

	if (!classes_are_needed())
		return;

	const struct task *other = other_user(task);

	if (agent->has_void_classes || (other && !share_descriptors(task, other)))
		classes_make_void(through);
	if (agent->has_stale_classes)
		classes_clear(through, 0, UINT32_MAX);
	agent->has_stale_classes = false;
}

void classes_fork(struct task *child, struct task *parent)
{
	if (!classes_are_needed())
		return;
	/* The kernel copies the descriptors before the memory, and other threads run meanwhile. */
	agent_of(child)->has_stale_classes = has_table(child) && task_space(parent)->tasks > 1;
	if (share_descriptors(child, parent)) {
		agent_of(child)->has_void_classes = true;
		classes_make_void(parent);
	}
}

static bool is_output(const struct stat *file)
{
	struct stat output;

	return fstat(tracer.options->output_fd, &output) != 0 ||
	       (file->st_dev == output.st_dev && file->st_ino == output.st_ino) ||
	       (S_ISCHR(file->st_mode) && file->st_rdev == makedev(5, 0)); /* /dev/tty */
}

/* A number that is not open has no class, since any call may open it unseen. */
static uint8_t class_look_up(const struct task *task, uint32_t fd)
{
	struct stat file;
	bool is_seen = stat(proc_path(task->tid, "fd/%u", fd).text, &file) == 0;

	if (!is_seen && errno == ENOENT)
		return 0;

	bool is_quiet = tracer.is_ending || (is_seen && !is_output(&file));
	bool is_plain =
		(is_seen && !S_ISSOCK(file.st_mode)) || !descriptor_is_netlink(task, (int)fd);

	return (is_quiet ? DESCRIPTOR_QUIET : 0) | (is_plain ? DESCRIPTOR_PLAIN : 0);
}

static void class_learn(struct task *task, uint32_t fd, enum descriptor_class wanted)
{
	uint8_t class;

	if (fd >= CLASSED_DESCRIPTORS || !classes_apply_to(task) ||
	    agent_of(task)->has_void_classes ||
	    !memory_peek(task, IN_CLASSES(of) + fd, &class, sizeof class) || (class & wanted))
		return;
	class = class_look_up(task, fd);
	if (!(class & wanted))
		return;
	class_set(task, fd, class);
	/* Another thread may have replaced the file, and cleared its class, since the look. */
	if (task_space(task)->tasks > 1 && class_look_up(task, fd) != class)
		class_set(task, fd, 0);
}

/*
 * Clears the classes of what the task's call closes or replaces. Returns false if it does neither.
 */
static bool classes_forget(struct task *task, const struct policy_row *row)
{
	const uint64_t *args = task->syscall.args;

	if (row->watch == WATCH_CLOSE || row->watch == WATCH_REPLACE)
		class_set(task, args[row->argument], 0);
	else if (row->policy == POLICY_CLOSE_RANGE)
		classes_clear(task, args[0], args[1]);
	else
		return false;
	return true;
}

static bool call_unshares(const struct policy_row *row, const uint64_t *args)
{
	enum { RANGE_UNSHARE = 1 << 1 }; /* CLOSE_RANGE_UNSHARE */

	return (row->policy == POLICY_UNSHARE && (args[0] & CLONE_FILES)) ||
	       (row->policy == POLICY_CLOSE_RANGE && (args[2] & RANGE_UNSHARE));
}

static bool keeps_classes(const struct task *task)
{
	return classes_are_needed() && has_table(task) && classes_apply_to(task);
}

void classes_syscall_entered(struct task *task)
{
	struct syscall *syscall = &task->syscall;
	const struct policy_row *row = policy_row(syscall->abi, syscall->number);

	if (!keeps_classes(task))
		return;

	enum watch watch = policy_watch(row, plans_policy_needs());

	if (call_unshares(row, syscall->args) && other_user(task))
		classes_make_void(task);
	if (watch == WATCH_OUTPUT || watch == WATCH_MESSAGE)
		class_learn(task, syscall->args[row->argument],
			    watch == WATCH_OUTPUT ? DESCRIPTOR_QUIET : DESCRIPTOR_PLAIN);
	else if (classes_forget(task, row) && task_space(task)->tasks > 1)
		syscall->is_awaited = true;
}

void classes_syscall_exited(struct task *task, int64_t result)
{
	const struct syscall *syscall = &task->syscall;
	const struct policy_row *row = policy_row(syscall->abi, syscall->number);

	if (!keeps_classes(task))
		return;
	if (task_space(task)->tasks > 1) {
		classes_forget(task, row);
	} else if ((row->watch == WATCH_SOCKET || row->watch == WATCH_ACCEPT) && result >= 0 &&
		   !syscall->injection) {
		/* With other threads, the number could have been closed since the call returned. */
		class_set(task, result,
			  class_of_new_socket(row->watch, syscall->args[row->argument]));
	}
}
