#include "capture/live/waits/census.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture/ptrace/status.h"
#include "core/base/intern.h"
#include "core/base/proc.h"

static VEC(struct resident) all;
static struct intern targets;
static VEC(struct holder *) holders; /* By the number of the target. */

size_t census_residents(const struct resident **residents)
{
	DIR *folder = all.count ? NULL : opendir("/proc");
	struct status status;

	for (pid_t pid; folder && proc_next_tid(folder, &pid);)
		if (status_read(&status, pid))
			VEC_PUSH(&all, (struct resident){
					       .pid = pid,
					       .parent = (pid_t)status.parent,
					       .group = getpgid(pid),
					       .is_zombie = status.is_zombie && status.threads < 2,
				       });
	if (folder)
		closedir(folder);
	*residents = all.items;
	return all.count;
}

void census_forget(void)
{
	all.count = 0;
}

static struct holder **holders_of(const char *target)
{
	uint32_t number = intern_add(&targets, target, strlen(target));

	VEC_REACH(&holders, number);
	return &holders.items[number];
}

static void list_descriptors(struct resident *resident)
{
	pid_t tid = proc_live_thread(resident->pid);
	DIR *folder = opendir(proc_path(tid, "fd").text);
	struct status status;

	resident->is_closed = !resident->is_zombie && status_read(&status, resident->pid) &&
			      (!folder || (status.is_zombie && tid == resident->pid));
	if (!folder)
		return;
	for (int fd; proc_next_number(folder, &fd);) {
		struct holder **first = holders_of(proc_fd_target(tid, fd));
		struct holder holder = { resident->pid, tid, fd, *first };

		*first = xmemdup(&holder, sizeof holder);
	}
	closedir(folder);
}

const struct holder *census_holders(const char *target)
{
	const struct resident *residents;

	if (!holders.count && census_residents(&residents))
		for (size_t i = all.count; i-- > 0;)
			list_descriptors(&all.items[i]);
	return *target ? *holders_of(target) : NULL;
}

bool census_has_closed_kin(pid_t pid)
{
	struct status status;

	status_read(&status, pid);
	VEC_FOR_EACH (other, &all)
		if (other->is_closed && (other->pid == pid || other->parent == pid ||
					 other->pid == (pid_t)status.parent))
			return true;
	return false;
}

void census_add_blocker(struct wait_reason *wait_reason, pid_t pid, pid_t tid)
{
	struct blocker blocker = { .pid = pid, .tid = tid };
	struct status status;

	VEC_FOR_EACH (known, &wait_reason->blockers)
		if (known->pid == pid && known->tid == tid)
			return;
	status_read(&status, pid);
	blocker.threads = (int32_t)status.threads - status.is_zombie;

	const char *name = proc_text(tid ? tid : pid, "comm");
	size_t length = strlen(name);

	memcpy(blocker.name, name, MIN(length ? length - 1 : 0, sizeof blocker.name - 1));
	VEC_PUSH(&wait_reason->blockers, blocker);
}
