#include "capture/patch/order.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "capture/patch/rings.h"
#include "capture/ptrace/tracer.h"
#include "core/base/proc.h"

enum { QUIET_FDS_MAX = 64 };

static bool leads_to_output(const struct task *task, unsigned fd)
{
	struct stat output, file;

	if (tracer.is_ending)
		return false;
	if (stat(proc_path(task->tid, "fd/%u", fd).text, &file) != 0 ||
	    fstat(tracer.options->output_fd, &output) != 0)
		return true;
	return (file.st_dev == output.st_dev && file.st_ino == output.st_ino) ||
	       (S_ISCHR(file.st_mode) && file.st_rdev == makedev(5, 0)); /* /dev/tty */
}

static bool is_quiet_for_any(const struct task *task, unsigned fd)
{
	PROCESS_FOR_EACH_TASK (other, task->process)
		if (other->ring && fd < QUIET_FDS_MAX && (other->ring->quiet_fds >> fd & 1))
			return true;
	return false;
}

static void forget_quiet_fds(struct ring *ring)
{
	ring_set_quiet_fds(ring, 0);
}

void order_syscall_entered(struct task *task, enum policy policy)
{
	uint32_t fd = task->syscall.args[policy == POLICY_SPLICE ? 2 : 0];

	if (policy == POLICY_DUP || (policy == POLICY_CLOSE && is_quiet_for_any(task, fd)))
		rings_change(task, forget_quiet_fds);
	else if (policy_writes(policy) && task->ring && fd < QUIET_FDS_MAX &&
		 !leads_to_output(task, fd))
		ring_set_quiet_fds(task->ring, task->ring->quiet_fds | UINT64_C(1) << fd);
}
