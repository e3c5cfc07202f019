#include "capture/ptrace/task.h"

#include <stdlib.h>
#include <sys/ptrace.h>
#include <time.h>

#include "capture/ptrace/invariant.h"
#include "capture/ptrace/request.h"
#include "capture/ptrace/tracer.h"
#include "core/base/units.h"

struct map tasks;

struct task *space_next_task(const struct space *space, const struct task *task)
{
	if (task && LIST_NEXT(task, in_process))
		return LIST_NEXT(task, in_process);

	struct process *process =
		task ? LIST_NEXT(task->process, in_space) : LIST_FIRST(&space->process_list);

	while (process && LIST_EMPTY(&process->task_list))
		process = LIST_NEXT(process, in_space);
	return process ? LIST_FIRST(&process->task_list) : NULL;
}

bool task_life_may_follow(enum task_life before, enum task_life after)
{
	return after > before || (before == TASK_AFTER_EXEC && after == TASK_LIVE);
}

void task_set_life(struct task *task, enum task_life life)
{
	INVARIANT(task_life_may_follow(task->life, life));
	task->life = life;
}

const struct regs *task_regs(struct task *task)
{
	if (task->cache.is_valid)
		return &task->cache.regs;
	task->cache.is_valid =
		request_check(task, "GETREGS", regs_fetch(&task->cache.regs, task->tid));
	if (!task->cache.is_valid)
		task->cache.regs = (struct regs){ 0 };
	return &task->cache.regs;
}

struct regs *task_edit_regs(struct task *task)
{
	task_regs(task);
	task->cache.is_dirty = task->cache.is_valid;
	return &task->cache.regs;
}

void task_store_regs(struct task *task)
{
	if (task->cache.is_dirty)
		request_check(task, "SETREGS", regs_store(&task->cache.regs, task->tid));
	task->cache.is_valid = task->cache.is_dirty = false;
}

enum abi task_syscall_abi(struct task *task)
{
	struct __ptrace_syscall_info info = { 0 };

	request_syscall_info(task, &info);
	return abi_of_audit_arch(info.arch);
}

long task_options(void)
{
	return PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
	       PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT |
	       (tracer.options->kill_on_exit ? PTRACE_O_EXITKILL : 0);
}

/* Whether it runs with an argument or a signal mask that is not its own. */
static bool holds_loan(const struct task *task)
{
	return task->syscall.was_untraced || task->syscall.injection ||
	       (task->syscall.is_open && task->stop != STOP_ENTRY && task->stop != STOP_EVENT);
}

/*
 * If the tracer is killed, a filtered call fails, a parked mask stays for good, and a signal whose
 * status has been taken is lost. To be killed at once is the lesser harm.
 */
static bool depends_on_tracer(const struct task *task)
{
	const struct space *space = task_space(task);

	return (task->birth.is_launching && tracer.has_filter) || task->seccomp.is_filtered ||
	       task->restart.done || task->mask.is_parked ||
	       (task->signal && task_is_bound(task)) ||
	       (space->is_altered && (!space->can_be_orphaned || holds_loan(task)));
}

void task_bind(struct task *task)
{
	task_set_options(task, task->options | PTRACE_O_EXITKILL);
}

bool task_is_bound(const struct task *task)
{
	return task->options & PTRACE_O_EXITKILL;
}

bool task_set_options(struct task *task, long extra)
{
	long options = task_options() | extra |
		       (task->seccomp.is_filtered ? PTRACE_O_TRACESECCOMP : 0) |
		       (depends_on_tracer(task) ? PTRACE_O_EXITKILL : 0);

	if (options != task->options && !request_options(task, options))
		return false;
	task->options = options;
	return true;
}

void task_note_cpu_time(struct task *task)
{
	struct timespec used;
	clockid_t clock;

	if (clock_getcpuclockid(task->process->pid, &clock) == 0 &&
	    clock_gettime(clock, &used) == 0)
		task->process->cpu_ns = (uint64_t)used.tv_sec * NS_PER_S + used.tv_nsec;
}
