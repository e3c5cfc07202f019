#include "capture/keeper/resume.h"

#include "capture/keeper/yield.h"
#include "capture/kernel/kernel.h"
#include "capture/patch/fast.h"
#include "capture/patch/orphan.h"
#include "capture/ptrace/invariant.h"
#include "capture/ptrace/overhead.h"
#include "capture/ptrace/request.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/rewind.h"
#include "capture/syscall/syscall.h"
#include "core/stream/stream.h"

static bool task_wants_syscall_stop(const struct task *task)
{
	if (task->birth.is_launching || task->seccomp.is_strict || task->patch.awaits_entry ||
	    task->vfork.is_waiting || task_is_in_call(task) || task_space(task)->allstop_jobs)
		return true;
	return task_needs_stops(task) && !task->patch.is_dispatched;
}

/* A task that has entered a clone may yet make a child with a copy of its memory. */
static uint64_t return_ip_of(struct task *task)
{
	bool is_entry = task->stop == STOP_ENTRY;

	if (is_entry ? policy_gives_birth(task->syscall.policy) : task->stop != STOP_EVENT)
		return 0;
	/* A task has to be stopped to give up its selector, unless it can't be. */
	if (task->patch.selector && !task->vfork.is_waiting)
		return 0;
	if (task->life == TASK_EXITING || !task_wants_syscall_stop(task))
		return 0;
	return is_entry && !task->cache.is_valid ? task->syscall.real_ip : regs_ip(task_regs(task));
}

int resume_request(const struct task *task)
{
	if (task->stop == STOP_GROUP)
		return PTRACE_LISTEN;
	return task_wants_syscall_stop(task) ? PTRACE_SYSCALL : PTRACE_CONT;
}

static void account_for_stop(struct task *task)
{
	task->stops++;
	task->resumed_ns = stream_now();
	task->held_ns += task->stopped_ns ? task->resumed_ns - task->stopped_ns : 0;
	task->stopped_ns = 0;
	overhead_task_resumed(task);
}

void task_resume(struct task *task)
{
	INVARIANT(task->stop != STOP_NOT_YET && task->stop != STOP_DEAD);
	kernel_task_resumes(task);
	patch_task_resumes(task);
	orphan_update(task);
	yield_watch_limits(task_space(task));
	rewind_task_resumes(task);
	stream_before_resume();
	task->hold.return_ip = return_ip_of(task);
	task_store_regs(task);
	task_set_options(task, 0);
	account_for_stop(task);
	request_make(task, resume_request(task), 0, task->signal);
	task->stop = STOP_RUNNING;
	task->signal = 0;
	task->resumed_at = ++tracer.clock;
}
