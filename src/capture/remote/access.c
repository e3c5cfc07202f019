#include "capture/remote/access.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "core/base/privilege.h"
#include "core/base/proc.h"
#include "core/desc/syscalls.h"

/* /proc/PID/status lists the real, effective, saved and file system ids. */
enum { ID_KINDS = 4 };

static bool can_enter_closed_memory(void)
{
	return geteuid() == 0 && privilege_is_held(CAP_SYS_PTRACE);
}

const char *access_remedy(void)
{
	return PRIVILEGE_REMEDY(CAP_SYS_PTRACE);
}

static bool is_every_id(pid_t tid, const char *key, uint32_t id)
{
	char *ids = strstr(proc_text(tid, "status"), key);

	if (!ids)
		return false;
	ids += strlen(key);
	for (int kind = 0; kind < ID_KINDS; kind++)
		if (strtoul(ids, &ids, 10) != id)
			return false;
	return true;
}

/* Shells and posix_spawn set the ids that they already have, which closes nothing. */
static bool changes_ids(const struct task *task)
{
	const struct syscall *call = &task->syscall;
	const char *name = syscall_name(call->abi, call->number);
	const char *key = strstr(name, "uid") ? "\nUid:" : "\nGid:";
	unsigned count = strstr(name, "setres") ? 3 : strstr(name, "setre") ? 2 : 1;

	for (unsigned i = 0; i < count; i++)
		if ((uint32_t)call->args[i] != UINT32_MAX &&
		    !is_every_id(task->tid, key, call->args[i]))
			return true;
	return false;
}

static bool is_closed(pid_t tid)
{
	int fd = open(proc_path(tid, "mem").text, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		return errno == EACCES || errno == EPERM;
	close(fd);
	return false;
}

bool access_is_lost_by_call(const struct task *task)
{
	const struct syscall *call = &task->syscall;

	if (policy_gives_birth(call->policy))
		return task_space(task)->is_altered && is_closed(task->tid);
	if (call->policy == POLICY_PRCTL)
		return (int)call->args[0] == PR_SET_DUMPABLE && !call->args[1] &&
		       !can_enter_closed_memory();
	return call->policy == POLICY_SET_IDS && !can_enter_closed_memory() && changes_ids(task);
}
