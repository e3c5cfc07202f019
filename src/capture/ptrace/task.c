#include "capture/ptrace/task.h"

#include <stdlib.h>
#include <sys/ptrace.h>
#include <time.h>

#include "capture/keeper/allstop.h"
#include "capture/live/reader.h"
#include "capture/ptrace/overhead.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/journal.h"
#include "capture/remote/memory.h"
#include "capture/remote/rewind.h"
#include "capture/remote/sandbox.h"
#include "capture/syscall/restart.h"
#include "core/stream/stream.h"

struct map tasks;

struct space *space_new(void)
{
	struct space *space = xcalloc(1, sizeof *space);

	space->memory_fd = -1;
	space->journal = xcalloc(1, sizeof *space->journal);
	return space;
}

static void space_lose_live_task(struct space *space)
{
	struct task *last = task_find(space->last_to_go);

	if (--space->live_tasks == 1 && last && !last->is_exiting)
		task_interrupt(last);
}

static void space_leave(struct space *space)
{
	if (--space->processes > 0)
		return;
	EXTENSIONS_CALL(space_freed, space);
	allstop_forget(space);
	journal_free(space->journal);
	memory_close(space);
	free(space);
}

struct process *process_new(pid_t pid, struct space *space)
{
	struct process *process = xcalloc(1, sizeof *process);

	process->pid = pid;
	process->abi = ABI_NATIVE;
	process->space = space;
	space->processes++;
	return process;
}

void process_renew_space(struct process *process)
{
	EXTENSIONS_CALL(process_freed, process);
	process->space->tasks -= process->tasks;
	space_lose_live_task(process->space);
	space_leave(process->space);
	process->space = space_new();
	process->space->processes = process->space->live_tasks = 1;
	process->space->tasks = process->tasks;
}

static void process_leave(struct process *process)
{
	process->space->tasks--;
	if (--process->tasks > 0)
		return;
	EXTENSIONS_CALL(process_freed, process);
	space_leave(process->space);
	sandbox_release(process->sandbox);
	free(process);
}

static bool thread_is_stopped(const struct thread *thread)
{
	return CONTAINER_OF(thread, const struct task, thread)->stop != STOP_NONE;
}

struct task *task_new(pid_t tid, struct process *process)
{
	struct task *task = xcalloc(1, sizeof *task);

	task->tid = tid;
	task->process = process;
	task->is_new = true;
	task->interrupted_number = UINT64_MAX;
	task->thread.pid = process->pid;
	task->thread.tid = tid;
	task->thread.abi = process->abi;
	task->thread.is_stopped = thread_is_stopped;
	task->thread.live_reader.ask = live_reader_ask;
	process->tasks++;
	process->live_tasks++;
	process->space->tasks++;
	process->space->live_tasks++;
	map_put(&tasks, tid, task);
	wait_expect(tid);
	return task;
}

void task_note_exiting(struct task *task)
{
	if (task->is_exiting)
		return;
	task->is_exiting = true;
	task->process->live_tasks--;
	if (!task->is_carried)
		space_lose_live_task(task_space(task));
}

void task_note_carried(struct task *task)
{
	if (task->is_carried)
		return;
	task->is_carried = true;
	EXTENSIONS_CALL(task_freed, task);
	space_lose_live_task(task_space(task));
}

void task_free(struct task *task)
{
	struct task *parent = task_find(task->waiting_parent);

	if (parent && parent->stop == STOP_EVENT)
		parent->held_until_ns = 0;
	EXTENSIONS_CALL(task_freed, task);
	task_note_exiting(task);
	map_remove(&tasks, task->tid);
	process_leave(task->process);
	free(task->turns);
	free(task);
}

const struct regs *task_regs(struct task *task)
{
	if (!task->has_regs && !regs_fetch(&task->regs, task->tid))
		task->regs = (struct regs){ 0 };
	task->has_regs = true;
	return &task->regs;
}

struct regs *task_edit_regs(struct task *task)
{
	task_regs(task);
	task->has_changed_regs = true;
	return &task->regs;
}

void task_store_regs(struct task *task)
{
	if (task->has_changed_regs)
		regs_store(&task->regs, task->tid);
	task->has_regs = task->has_changed_regs = false;
}

enum abi task_syscall_abi(const struct task *task)
{
	struct __ptrace_syscall_info info = { 0 };

	ptrace(PTRACE_GET_SYSCALL_INFO, task->tid, sizeof info, &info);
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
 * If the tracer is killed, a filtered call fails, a trap kills, and a thread that is at a trap goes
 * on in the middle of an instruction. To be killed at once is the lesser harm.
 */
static bool depends_on_tracer(const struct task *task)
{
	const struct space *space = task_space(task);

	return task->is_launching || task->is_filtered || task->restart.done ||
	       (space->is_altered && (!space->can_be_orphaned || holds_loan(task)));
}

bool task_is_bound(const struct task *task)
{
	return task->options & PTRACE_O_EXITKILL;
}

bool task_set_options(struct task *task, long extra)
{
	long options = task_options() | extra | (task->is_filtered ? PTRACE_O_TRACESECCOMP : 0) |
		       (depends_on_tracer(task) ? PTRACE_O_EXITKILL : 0);

	if (options != task->options && ptrace(PTRACE_SETOPTIONS, task->tid, 0L, options) != 0)
		return false;
	task->options = options;
	return true;
}

void task_interrupt(struct task *task)
{
	restart_before_interrupt(task);
	rewind_before_interrupt(task);
	task->was_interrupted = true;
	ptrace(PTRACE_INTERRUPT, task->tid, 0L, 0L);
}

bool task_needs_stops(const struct task *task)
{
	const struct space *space = task_space(task);
	bool is_watched = (task->thread.is_shown && !tracer.options->freeze.is_alone &&
			   (!tracer.options->runs_free || tracer.watches_code)) ||
			  (space->is_altered && !space->is_restored) ||
			  space->journal->mappings.count;

	/*
	 * Another filter outranks ours, so the calls that it denies would bring no seccomp stop.
	 * And ours lets by most of the calls that bring a program nearer to a limit.
	 */
	return is_watched &&
	       (!task->is_filtered || task->process->sandbox || journal_is_limited(space->journal));
}

bool task_is_in_call(const struct task *task)
{
	return task->syscall.is_open || task->is_fresh_exec || task->rewind.is_pending ||
	       task->restart.state >= RESTART_AWAITED;
}

static bool task_wants_syscall_stop(const struct task *task)
{
	if (task->is_launching || task->is_strict || task->awaits_entry || task->is_in_vfork ||
	    task_is_in_call(task) || task_space(task)->allstop_jobs)
		return true;
	return task_needs_stops(task) && !task->is_dispatched;
}

/* A task that has entered a clone may yet make a child with a copy of its memory. */
static uint64_t return_ip_of(struct task *task)
{
	bool is_entry = task->stop == STOP_ENTRY;

	if (is_entry ? policy_gives_birth(task->syscall.policy) : task->stop != STOP_EVENT)
		return 0;
	if (task->is_exiting || !task_wants_syscall_stop(task))
		return 0;
	return is_entry && !task->has_regs ? task->syscall.real_ip : regs_ip(task_regs(task));
}

void task_resume(struct task *task)
{
	EXTENSIONS_CALL(task_resumes, task);
	rewind_task_resumes(task);
	stream_before_resume();
	task->return_ip = return_ip_of(task);
	task_store_regs(task);
	task_set_options(task, 0);
	task->stops++;
	task->resumed_ns = stream_now();
	task->held_ns += task->stopped_ns ? task->resumed_ns - task->stopped_ns : 0;
	task->stopped_ns = 0;
	overhead_task_resumed(task);
	if (task->stop == STOP_GROUP)
		ptrace(PTRACE_LISTEN, task->tid, 0L, 0L);
	else
		ptrace(task_wants_syscall_stop(task) ? PTRACE_SYSCALL : PTRACE_CONT, task->tid, 0L,
		       (long)task->signal);
	task->stop = STOP_NONE;
	task->signal = 0;
	task->resumed_at = ++tracer.clock;
}

void task_note_cpu_time(struct task *task)
{
	struct timespec used;
	clockid_t clock;

	if (clock_getcpuclockid(task->process->pid, &clock) == 0 &&
	    clock_gettime(clock, &used) == 0)
		task->process->cpu_ns = (uint64_t)used.tv_sec * NS_PER_S + used.tv_nsec;
}
