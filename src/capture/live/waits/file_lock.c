/*
 * Who holds the file lock that a thread waits for. A frozen waiter is no longer in /proc/locks, and
 * the id that is listed there may be long dead, so the descriptors of the file are asked instead.
 */
#include <fcntl.h>
#include <linux/kcmp.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/live/waits/blocked.h"
#include "capture/live/waits/census.h"
#include "capture/remote/memory.h"
#include "core/base/proc.h"

struct lock {
	enum { LOCK_OF_FLOCK, LOCK_OF_PROCESS, LOCK_OF_DESCRIPTION } family;
	bool is_exclusive;
	int64_t first, last;
};

/* From a line such as "lock: 1: POSIX ADVISORY WRITE 812 08:01:456 0 EOF". */
static bool lock_parse(struct lock *lock, char *line)
{
	enum { FAMILY = 2, MODE = 4, FIRST = 7, LAST = 8 };
	const char *fields[LAST + 1];
	char *state;

	for (size_t i = 0; i <= LAST; i++)
		fields[i] = strtok_r(i ? NULL : line, " \t", &state);
	if (!fields[LAST] || strcmp(fields[0], "lock:") != 0)
		return false;
	if (strcmp(fields[FAMILY], "FLOCK") == 0)
		lock->family = LOCK_OF_FLOCK;
	else if (strcmp(fields[FAMILY], "POSIX") == 0)
		lock->family = LOCK_OF_PROCESS;
	else if (strcmp(fields[FAMILY], "OFDLCK") == 0)
		lock->family = LOCK_OF_DESCRIPTION;
	else
		return false;
	lock->is_exclusive = strcmp(fields[MODE], "WRITE") == 0;
	lock->first = strtoll(fields[FIRST], NULL, 10);
	lock->last = strcmp(fields[LAST], "EOF") == 0 ? INT64_MAX : strtoll(fields[LAST], NULL, 10);
	return true;
}

static bool locks_conflict(const struct lock *a, const struct lock *b)
{
	return (a->family == LOCK_OF_FLOCK) == (b->family == LOCK_OF_FLOCK) &&
	       (a->is_exclusive || b->is_exclusive) && a->first <= b->last && b->first <= a->last;
}

static bool is_own(const struct blocked *blocked, const struct holder *holder,
		   const struct lock *lock)
{
	pid_t pid = blocked->task->process->pid;
	int fd = (int)blocked->args[0];

	if (lock->family == LOCK_OF_PROCESS)
		return holder->pid == pid;
	return (holder->pid == pid && holder->fd == fd) ||
	       syscall(SYS_kcmp, blocked->task->tid, holder->tid, KCMP_FILE, fd, holder->fd) == 0;
}

static void add_holders(struct blocked *blocked, const struct lock *wanted)
{
	struct wait_reason *wait_reason = &blocked->wait_reason;
	char *target = xstrdup(proc_fd_target(blocked->task->tid, (int)blocked->args[0]));
	uint64_t inode = proc_number(
		proc_text(blocked->task->tid, "fdinfo/%d", (int)blocked->args[0]), "\nino:", 10);

	for (const struct holder *holder = census_holders(target); holder; holder = holder->next) {
		char *rest = proc_text(holder->tid, "fdinfo/%d", holder->fd);
		bool is_same_file = proc_number(rest, "\nino:", 10) == inode, blocks = false;
		struct lock held = { 0 };

		while (rest && is_same_file && !blocks)
			blocks = lock_parse(&held, strsep(&rest, "\n")) &&
				 locks_conflict(wanted, &held) &&
				 !(held.family == wanted->family && is_own(blocked, holder, &held));
		if (!blocks)
			continue;
		census_add_blocker(wait_reason, holder->pid, 0);
		if (held.family != LOCK_OF_PROCESS && census_has_closed_kin(holder->pid))
			blocked_doubt(
				blocked,
				"a process whose descriptors can't be read may share the lock");
	}
	free(target);
	wait_reason->state.is_closed = wait_reason->blockers.count > 0;
	if (!wait_reason->blockers.count)
		buf_text(&wait_reason->note, "its holder can't be seen from here");
}

void blocked_on_flock(struct blocked *blocked)
{
	blocked_name_descriptor(blocked, (int)blocked->args[0]);
	add_holders(blocked,
		    &(struct lock){ LOCK_OF_FLOCK, blocked->args[1] & LOCK_EX, 0, INT64_MAX });
}

/* i386 has a struct flock with offsets of 4 bytes and one with 8. Neither is padded. */
static bool read_range(struct blocked *blocked, int whence, struct lock *lock)
{
	bool is_narrow = blocked->abi == ABI_I386 && (int)blocked->args[1] == F_SETLKW;
	uint64_t address = blocked->args[2] + abi_word_size(blocked->abi);
	const char *info = proc_text(blocked->task->tid, "fdinfo/%d", (int)blocked->args[0]);
	uint64_t origin = whence == SEEK_CUR ? proc_number(info, "pos:", 10) : 0;
	int64_t wide[2];
	int32_t narrow[2];

	if (whence == SEEK_END ||
	    !(is_narrow ? memory_read(blocked->task, address, narrow, sizeof narrow)
			: memory_read(blocked->task, address, wide, sizeof wide)))
		return false;

	uint64_t start = origin + (is_narrow ? narrow[0] : wide[0]);
	int64_t length = is_narrow ? narrow[1] : wide[1];

	lock->first = (int64_t)(start + MIN(length, 0));
	lock->last = length ? (int64_t)(start + MAX(length, 0) - 1) : INT64_MAX;
	return true;
}

void blocked_on_fcntl(struct blocked *blocked)
{
	struct lock wanted = {
		.family = (int)blocked->args[1] == F_OFD_SETLKW ? LOCK_OF_DESCRIPTION
								: LOCK_OF_PROCESS,
	};
	struct {
		int16_t type, whence;
	} head;

	blocked_name_descriptor(blocked, (int)blocked->args[0]);
	if (!memory_read(blocked->task, blocked->args[2], &head, sizeof head) ||
	    !read_range(blocked, head.whence, &wanted)) {
		buf_text(&blocked->wait_reason.note,
			 "its range is not known, and so neither is its holder");
		return;
	}
	wanted.is_exclusive = head.type == F_WRLCK;
	add_holders(blocked, &wanted);
}
