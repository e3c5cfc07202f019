#include "capture/keeper/yield.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <sys/shm.h>
#include <unistd.h>

#include "capture/keeper/allstop.h"
#include "capture/keeper/release.h"
#include "capture/patch/fast.h"
#include "capture/probe/rewriting.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/access.h"
#include "capture/remote/journal.h"
#include "capture/remote/sandbox.h"
#include "capture/remote/trap_signal.h"
#include "capture/syscall/interrupt.h"
#include "core/base/diag.h"

/* What a call asks of the address space. */
struct demand {
	struct range ranges[2];
	uint64_t growth; /* At most so many bytes are added to what counts against the limits. */
};

/* The kernel lets the heap come no nearer to another mapping than a page. */
static struct demand demand_of_brk(const struct journal *journal, uint64_t end)
{
	if (end <= journal->heap.end)
		return (struct demand){ 0 };
	return (struct demand){
		{ range_of(journal->heap.start, end - journal->heap.start + getpagesize()) },
		end - journal->heap.end,
	};
}

/* Even a hint counts, since the program would get that address if not traced. */
static struct demand demand_of_mmap(const uint64_t *args)
{
	bool names_address = args[0] || (args[3] & (MAP_FIXED | MAP_FIXED_NOREPLACE));

	return (struct demand){ { range_of(args[0], names_address ? args[1] : 0) }, args[1] };
}

/* A segment that can't be asked about may be of any size. */
static struct demand demand_of_shmat(int segment, uint64_t address)
{
	struct shmid_ds status;
	uint64_t size = shmctl(segment, IPC_STAT, &status) == 0 ? status.shm_segsz : UINT64_MAX;

	return (struct demand){ { range_of(address, address ? size : 0) }, size };
}

static struct demand demand_of(const struct task *task)
{
	const uint64_t *args = task->syscall.args;

	switch (task->syscall.policy) {
	case POLICY_MMAP:
		return demand_of_mmap(args);
	case POLICY_MPROTECT:
		return (struct demand){ { range_of(args[0], args[1]) },
					args[2] & PROT_WRITE ? args[1] : 0 };
	case POLICY_MUNMAP:
	case POLICY_MADVISE:
		return (struct demand){ { range_of(args[0], args[1]) }, 0 };
	case POLICY_MREMAP:
		return (struct demand){
			{ range_of(args[0],
				   args[3] & MREMAP_MAYMOVE ? args[1] : MAX(args[1], args[2])),
			  range_of(args[4], args[3] & MREMAP_FIXED ? args[2] : 0) },
			args[2],
		};
	case POLICY_BRK:
		return demand_of_brk(task_space(task)->journal, args[0]);
	case POLICY_SHMAT:
		return demand_of_shmat((int)args[0], args[1]);
	default:
		return (struct demand){ 0 };
	}
}

static bool wants_our_memory(const struct task *task)
{
	const struct journal *journal = task_space(task)->journal;
	struct demand demand = demand_of(task);

	/* The kernel holds the size of the whole space against RLIMIT_MEMLOCK. */
	if (task->syscall.policy == POLICY_MLOCKALL)
		return task->syscall.args[0] & MCL_CURRENT;
	for (size_t i = 0; i < ARRAY_LENGTH(demand.ranges); i++)
		if (demand.ranges[i].end > demand.ranges[i].start &&
		    journal_overlaps(journal, demand.ranges[i]))
			return true;
	return demand.growth && limits_are_near(&journal->limits, task->tid, demand.growth);
}

/* Takes all of strata's code out of the space for good, and says why if calls will go unseen. */
static void withdraw(struct task *task, const char *why, const char *remedy)
{
	struct space *space = task_space(task);

	if (space->is_restored || space->is_stuck || (space->allstop_jobs & JOB_RESTORE))
		return;
	if (tracer.alters_all && !tracer.is_ending)
		diag_warn("process %d %s, so from here on its functions, library calls and probes "
			  "are left out; %s to see them",
			  task->process->pid, why, remedy);
	if (space->is_altered)
		allstop_request(task, JOB_RESTORE | JOB_VACATE);
	else
		release_space(task);
}

void yield_to_sandbox(struct task *task)
{
	const struct journal *journal = task_space(task)->journal;

	if (!task->process->sandbox)
		return;
	if (tracer.alters_all && !trap_signal_can_repair(task, SIGTRAP))
		withdraw(task,
			 "has a seccomp filter under which a breakpoint could cost it its "
			 "action for SIGTRAP",
			 "give strata CAP_SYS_ADMIN and no filter of its own");
	else if (journal->mappings.count &&
		 (!journal_can_unmap(task) || sandbox_reads_ip(task->process) ||
		  (tracer.has_agent && !trap_signals_can_repair(task))))
		allstop_request(task, JOB_VACATE);
}

/* It is no thread, and not followed, but has to be traced while it can meet a breakpoint. */
static bool is_unfollowed_sharer(const struct task *task)
{
	return task->process->is_unfollowed && !task->seccomp.is_filtered &&
	       task_space(task)->processes > 1;
}

bool yield_to_call(struct task *task)
{
	struct space *space = task_space(task);
	enum policy policy = task->syscall.policy;

	if (task->birth.is_launching ||
	    !(policy_may_need_room(policy) || policy_gives_birth(policy)))
		return false;
	if (patch_call_conflicts(task))
		allstop_request(task, JOB_VACATE);
	else if (access_is_lost_by_call(task))
		withdraw(task, "closes its memory to strata", access_remedy());
	else if (!space->is_altered)
		return false;
	else if ((policy == POLICY_EXEC || policy == POLICY_PTRACE) && is_unfollowed_sharer(task))
		withdraw(task, "shares its memory with its parent and is not followed", "use -f");
	else if (policy == POLICY_SECCOMP || policy == POLICY_PRCTL)
		sandbox_foresee(task, yield_to_sandbox);
	if (space->journal->mappings.count && wants_our_memory(task))
		allstop_request(task, JOB_VACATE);
	task->syscall.runs_alone = rewriting_call_runs_alone(task);
	if (task->syscall.runs_alone)
		allstop_request(task, JOB_WAIT);
	if (!(space->allstop_jobs & JOB_VACATE))
		return task->syscall.runs_alone;
	space->journal->reserved_for = task->tid;
	return true;
}

void yield_watch_limits(struct space *space)
{
	if (!space->journal->has_new_limit)
		return;
	space->journal->has_new_limit = false;
	SPACE_FOR_EACH_TASK (task, space)
		if (task->seccomp.is_filtered && !task_is_stopped(task) && !task->hold.return_ip &&
		    task->life != TASK_NEW)
			task_interrupt(task);
}

static void judge_limits(struct task *task)
{
	const struct journal *journal = task_space(task)->journal;

	if (!journal->mappings.count)
		return;
	journal_note_limits(task);
	yield_watch_limits(task_space(task));
	if (!limits_are_near(&journal->limits, task->tid, 0))
		return;
	allstop_request(task, JOB_VACATE);
	if (!task_is_stopped(task))
		task_interrupt(task);
}

void yield_call_exited(struct task *task, int64_t result)
{
	struct journal *journal = task_space(task)->journal;
	const struct syscall *call = &task->syscall;
	struct task *target;

	if (journal->reserved_for == task->tid)
		journal->reserved_for = 0;
	if (call->policy == POLICY_BRK && journal->heap.start)
		journal->heap.end = call->abi == ABI_I386 ? (uint32_t)result : (uint64_t)result;
	else if (call->policy == POLICY_SETRLIMIT)
		judge_limits(task);
	else if (call->policy == POLICY_PRLIMIT && call->args[2])
		judge_limits((target = task_find((pid_t)call->args[0])) ? target : task);
	else if (call->policy == POLICY_SIGACTION && task_space(task)->is_altered)
		yield_to_sandbox(task);
}
