#include "capture/syscall/restart.h"

#include <errno.h>

#include "capture/ptrace/proc_snapshot.h"
#include "capture/ptrace/status.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/rewind.h"
#include "capture/syscall/blocking.h"
#include "capture/syscall/interrupt.h"
#include "capture/syscall/syscall.h"
#include "capture/syscall/transfer.h"
#include "core/stream/stream.h"

enum {
	/*
	 * While we keep a task, no debugger can have it. So at a detach, a timeout is left to the
	 * kernel if it will end late by no more than this time, or this part of its length.
	 */
	LATENESS_MAX_NS = 20 * NS_PER_MS,
	LATENESS_MAX_PART = 20,
	SOON_NS = 250 * NS_PER_MS,
};

/* Why a call has left the kernel early. */
enum cause {
	CAUSE_PROGRAM, /* It would have done so untraced. */
	CAUSE_IGNORED_SIGNAL,
	CAUSE_INTERRUPT,
	CAUSE_UNKNOWN, /* A reason of its own, or a signal that another thread has taken since. */
};

/* The tasks that may be in RESTART_RUNNING with a deadline. */
static VEC(pid_t) timed;

bool restart_guards(enum abi abi, uint64_t number)
{
	const struct blocking *blocking = blocking_find(abi, number);

	return blocking && !blocking->is_for_any_file &&
	       (!blocking_is_on_descriptor(blocking) || RESULT_REPLACES_ARGUMENT ||
		(tracer.has_agent && abi == ABI_NATIVE));
}

static uint64_t signals_without_effect(const struct status *status)
{
	uint64_t by_default = signal_bit(SIGCHLD) | signal_bit(SIGCONT) | signal_bit(SIGURG) |
			      signal_bit(SIGWINCH);

	return status->ignored | (by_default & ~status->caught);
}

static enum cause cause_find(const struct task *task)
{
	struct status status;

	if (task->stop == STOP_GROUP || !status_read(&status, task->tid))
		return CAUSE_PROGRAM;

	/* Another thread may take the process's signal. If this one does, that ends the call. */
	bool counts_shared = !task->interruption.is_requested || status.threads == 1;
	uint64_t waiting =
		(status.pending | (counts_shared ? status.shared_pending : 0)) & ~status.blocked;

	/* A SIGTRAP that is not yet known to be the program's may be the agent's. */
	if (task->arrived_signal && (task->arrived_signal != SIGTRAP || task->signal))
		waiting |= signal_bit(task->arrived_signal);
	if (waiting & ~signals_without_effect(&status))
		return CAUSE_PROGRAM;
	if (waiting)
		return CAUSE_IGNORED_SIGNAL;
	if (task->interruption.is_requested)
		return CAUSE_INTERRUPT;
	/* A filter of the program's own can give any result. */
	return task->process->sandbox || task->process->is_job_stopping ? CAUSE_PROGRAM
									: CAUSE_UNKNOWN;
}

static uint64_t deadline_of(const struct restart *restart)
{
	return restart->timeout_ns && restart->began_ns ? restart->began_ns + restart->timeout_ns
							: FOREVER;
}

static struct wait_state wait_state_learn(struct task *task)
{
	struct restart *restart = &task->restart;
	struct wait_state wait = { 0 };

	if (restart->blocking)
		wait = blocking_examine(restart->blocking, task, restart->abi, restart->args);
	restart->timeout_ns = wait.timeout_ns;
	restart->is_on_socket = wait.object == WAITS_ON_SOCKET;
	restart->is_on_network = restart->is_on_socket && !wait.is_local;
	return wait;
}

/* The kernel acts on a changed result only if the task passes through signal handling. */
static void pass_signal_handling(struct task *task)
{
	if (task->stop == STOP_EXIT)
		task_interrupt(task);
}

/* Sets the call to be made again, and returns the result that it leaves with for now. */
static int64_t await(struct task *task, int64_t result)
{
	struct restart *restart = &task->restart;

	if (restart->done || !result_asks_restart(result)) {
		if (!rewind_repeat(task))
			return restart->done ? (int64_t)restart->done : result;
		pass_signal_handling(task);
		result = -ERESTARTNOHAND;
	}
	restart->state = RESTART_AWAITED;
	restart->result = result;
	return result;
}

/* Ends a transfer with its count. No later stop is to take that for a new short count. */
static int64_t transfer_end(struct task *task)
{
	regs_set_syscall_number(task_edit_regs(task), -1);
	return (int64_t)task->restart.done;
}

/*
 * Each message has the whole timeout. A local socket also gives it to a sender again whenever the
 * reader has made room.
 */
static bool timeout_was_renewed(const struct restart *restart, const struct wait_state *wait)
{
	return restart->blocking->data == DATA_MESSAGES ||
	       (wait->is_local && restart->blocking->timeout != TIMEOUT_RECEIVE &&
		wait->unread < restart->done);
}

/*
 * Another thread may have taken the signal that cut a transfer, which leaves no sign of it. If the
 * call ended for an error or at the end of its data, its rest ends at once for the same reason. But
 * a timeout that has run out would begin again.
 */
static bool may_have_lost_its_signal(const struct task *task, const struct wait_state *wait)
{
	const struct restart *restart = &task->restart;
	struct status status;

	if (restart->blocking->data == DATA_MESSAGES &&
	    restart->blocking->timeout == TIMEOUT_RECEIVE)
		return false;
	return (!wait->timeout_ns || (restart->began_ns && stream_now() < deadline_of(restart))) &&
	       status_read(&status, task->tid) && status.threads > 1;
}

static bool is_sigpipe_due(const struct task *task)
{
	struct status status;

	return status_read(&status, task->tid) &&
	       (status.pending & ~status.blocked & signal_bit(SIGPIPE));
}

/*
 * Untraced, a send on a connection that is lost returns its count, and the next send reports the
 * loss. A part that has moved nothing takes that report, so the next send would raise SIGPIPE.
 */
static bool has_taken_connection_error(const struct restart *restart, int64_t result)
{
	return restart->is_on_network && restart->blocking->timeout != TIMEOUT_RECEIVE &&
	       (result == -ECONNRESET || result == -ETIMEDOUT || result == -EHOSTUNREACH);
}

/* `result` is that of the last part, which `restart->done` already includes. */
static int64_t transfer_judge(struct task *task, int64_t result, bool is_part_complete)
{
	struct restart *restart = &task->restart;

	restart->has_stray_sigpipe =
		result == -EPIPE && restart->is_on_socket && is_sigpipe_due(task);
	if (has_taken_connection_error(restart, result))
		return result;
	if ((result <= 0 && result != -EINTR && !result_asks_restart(result)) ||
	    !transfer_has_rest(task, restart))
		return restart->part_size ? transfer_end(task) : result;

	struct wait_state wait = wait_state_learn(task);

	if (!transfer_would_wait(task, restart, &wait))
		return transfer_end(task);

	enum cause cause = is_part_complete ? CAUSE_INTERRUPT : cause_find(task);

	if (cause == CAUSE_PROGRAM ||
	    (cause == CAUSE_UNKNOWN && result > 0 && !may_have_lost_its_signal(task, &wait)))
		return transfer_end(task);
	if (result > 0 && timeout_was_renewed(restart, &wait))
		restart->began_ns = 0;
	if (stream_now() >= deadline_of(restart))
		return transfer_end(task);
	restart->stays_open = true;
	return await(task, result);
}

/* `result` is EINTR, or one of the kernel's own codes for a restart. */
static int64_t wait_judge(struct task *task, int64_t result)
{
	struct restart *restart = &task->restart;
	struct wait_state wait = wait_state_learn(task);

	if (result != -EINTR && !wait.timeout_ns &&
	    !(task->interruption.is_requested && task->syscall.call))
		return result;

	enum cause cause = cause_find(task);
	bool fails_only_for_signals =
		restart->blocking &&
		(!blocking_is_on_descriptor(restart->blocking) || restart->is_on_socket);

	if (cause == CAUSE_PROGRAM ||
	    (cause == CAUSE_UNKNOWN && result == -EINTR && !fails_only_for_signals)) {
		restart->state = result == -EINTR ? RESTART_EARNED : RESTART_NONE;
		return result;
	}
	if (stream_now() >= deadline_of(restart)) {
		pass_signal_handling(task); /* That is also where a wait's own mask is taken off. */
		return wait.timeout_result;
	}
	restart->stays_open = cause == CAUSE_INTERRUPT;
	return await(task, result);
}

/* Decides what becomes of the call that `task->restart` describes. Returns its result as of now. */
static int64_t judge(struct task *task, int64_t result)
{
	struct restart *restart = &task->restart;
	bool is_part_complete = transfer_account(task, result);
	bool is_cut = result == -EINTR || result_asks_restart(result);

	restart->state = RESTART_NONE;
	if (restart->done)
		return transfer_judge(task, result, is_part_complete);
	/* A connect that was made again finds its own first attempt under way. */
	if (result == -EALREADY && restart->entered_ns && restart->blocking &&
	    restart->blocking->timeout == TIMEOUT_CONNECT)
		return -EINPROGRESS;
	/* close() has let go of its descriptor even when it fails. sigreturn leaves no number. */
	if (!is_cut || (int64_t)restart->number == syscall_number(restart->abi, "close") ||
	    (task->stop == STOP_EXIT && regs_syscall_number(task_regs(task)) < 0))
		return result;
	return wait_judge(task, result);
}

static void judge_and_store(struct task *task, int64_t *result)
{
	int64_t left = *result;

	*result = judge(task, left);
	if (task->restart.state == RESTART_AWAITED) {
		task->restart.return_ip = regs_ip(task_regs(task));
		task->restart.sp = regs_sp(task_regs(task));
		return;
	}
	task->restart.done = 0;
	if (*result != left)
		regs_set_result(task_edit_regs(task), *result);
}

static void restart_begin(struct task *task, enum abi abi, uint64_t number, const uint64_t *args,
			  uint64_t began_ns)
{
	task->restart = (struct restart){ .blocking = blocking_find(abi, number),
					  .abi = abi,
					  .number = number,
					  .began_ns = began_ns };
	memcpy(task->restart.args, args, sizeof task->restart.args);
}

bool restart_call_exited(struct task *task, int64_t *result)
{
	const struct syscall *syscall = &task->syscall;
	struct restart *restart = &task->restart;

	if (restart->state != RESTART_RUNNING)
		restart_begin(task, syscall->abi, syscall->number, syscall->args,
			      syscall->entry_ns);
	if (*result == -ERESTART_RESTARTBLOCK && syscall->policy != POLICY_RESTART)
		task->interruption.number = syscall->number;
	if (syscall->injection && (syscall->faults & FAULT_IN_RESULT) && !restart->done) {
		restart->state = RESTART_NONE;
		return false;
	}
	judge_and_store(task, result);
	return restart->state == RESTART_AWAITED && restart->stays_open && syscall->call;
}

void restart_before_interrupt(struct task *task)
{
	struct proc_snapshot proc_snapshot;

	if (task_is_stopped(task) || task->syscall.is_open || task->interruption.is_requested ||
	    !proc_snapshot_take(&proc_snapshot, task->tid))
		return;

	const struct blocking *blocking = blocking_find(proc_snapshot.abi, proc_snapshot.number);
	uint64_t timeout_ns =
		blocking ? blocking_examine(blocking, task, proc_snapshot.abi, proc_snapshot.args)
				   .timeout_ns
			 : 0;

	if (!timeout_ns)
		return;

	uint64_t sleeps = proc_snapshot_sleeps(task->tid),
		 slept_ns = proc_snapshot_slept_ns(task->tid);

	/* If it is running by now, it may be in another call when it stops. */
	if (slept_ns && proc_snapshot_take(&proc_snapshot, task->tid))
		task->interruption.found_asleep =
			(struct found_asleep){ sleeps, stream_now() - MIN(slept_ns, timeout_ns) };
}

/* When the call began that the task is leaving with no exit stop, at the latest. Or 0. */
static uint64_t entry_time(struct task *task, const struct left_call *call)
{
	const struct syscall *last = &task->syscall;
	struct found_asleep found = task->interruption.found_asleep;

	task->interruption.found_asleep.sleeps = 0;
	/* Its only sleep since then must be this stop, or it has gone on to another call. */
	if (found.sleeps && proc_snapshot_sleeps(task->tid) == found.sleeps + 1)
		return found.since_ns;

	/* Every instance of a guarded call stops at the filter, so the last entry is its own. */
	bool is_same = task->seccomp.is_filtered && restart_guards(call->abi, call->number) &&
		       last->number == call->number && last->sp == regs_sp(task_regs(task));

	return is_same ? last->entry_ns : 0;
}

/* Looks at the call that the task is leaving, if its exit has brought no stop. */
static void examine_unseen_exit(struct task *task, bool may_go_on)
{
	uint64_t args[SYSCALL_ARGUMENTS];
	struct left_call call;

	if (!rewind_find_call(task, &call))
		return;
	if (call.result == -ERESTART_RESTARTBLOCK) {
		if (policy_of(call.abi, call.number) != POLICY_RESTART)
			task->interruption.number = call.number;
		return;
	}
	if (!may_go_on || !rewind_read_arguments(task, call.abi, args))
		return;
	restart_begin(task, call.abi, call.number, args, entry_time(task, &call));
	judge_and_store(task, &call.result);
}

static const struct syscall_end not_ended;

static struct syscall_end shown_call_end(const struct task *task, int64_t result)
{
	return (struct syscall_end){ task->syscall.call != NULL, result };
}

/* Something that the program would have met untraced has come before the call was made again. */
static struct syscall_end give_up(struct task *task)
{
	struct restart *restart = &task->restart;
	int64_t result = restart->done ? (int64_t)restart->done : restart->result;

	if (restart->done)
		rewind_cancel(task, restart->return_ip, result);
	*restart = (struct restart){ 0 };
	return shown_call_end(task, result);
}

bool restart_claims_signal(struct task *task, int signal)
{
	bool is_stray = signal == SIGPIPE && task->restart.has_stray_sigpipe;

	task->restart.has_stray_sigpipe &= !is_stray;
	return is_stray;
}

struct syscall_end restart_signalled(struct task *task, int signal)
{
	struct restart *restart = &task->restart;
	struct status status;

	if (restart->state == RESTART_NONE)
		examine_unseen_exit(task, true);
	if (restart->state == RESTART_NONE || !status_read(&status, task->tid))
		return not_ended;
	if (restart->state == RESTART_EARNED && (status.caught & signal_bit(signal)))
		restart->state = RESTART_NONE;
	if (restart->state != RESTART_AWAITED)
		return not_ended;
	if (!(signals_without_effect(&status) & signal_bit(signal)))
		return give_up(task);
	return restart->done ? not_ended : shown_call_end(task, restart->result);
}

struct syscall_end restart_interrupted(struct task *task)
{
	struct restart *restart = &task->restart;
	bool was_earned = restart->state == RESTART_EARNED;

	if (restart->state == RESTART_AWAITED)
		return task->stop == STOP_GROUP ? give_up(task) : not_ended;
	examine_unseen_exit(task, !was_earned && !task->hold.is_job_stopped);
	if (restart->state == RESTART_EARNED)
		restart->state = RESTART_NONE;
	return not_ended;
}

struct syscall_end restart_drop_stale(struct task *task, uint64_t sp)
{
	struct restart *restart = &task->restart;
	bool is_awaited = restart->state == RESTART_AWAITED;

	if (is_awaited && restart->sp == sp)
		return not_ended;

	struct syscall_end end = is_awaited ? shown_call_end(task, restart->result) : not_ended;

	*restart = (struct restart){ 0 };
	return end;
}

bool restart_continues_shown_call(const struct task *task)
{
	return task->restart.state == RESTART_AWAITED && task->syscall.call;
}

static void timer_start(const struct task *task)
{
	VEC_FOR_EACH (tid, &timed)
		if (*tid == task->tid)
			return;
	VEC_PUSH(&timed, task->tid);
}

/* A call is followed from its start only if its exit would destroy what its rest needs. */
static void first_entry(struct task *task)
{
	const struct syscall *syscall = &task->syscall;
	struct restart *restart = &task->restart;

	restart_begin(task, syscall->abi, syscall->number, syscall->args, syscall->entry_ns);
	restart->control_size = transfer_control_size(task, restart);
	if (restart->control_size)
		restart->state = RESTART_RUNNING;
}

void restart_call_entered(struct task *task)
{
	struct restart *restart = &task->restart;

	if (restart->state != RESTART_AWAITED) {
		first_entry(task);
		return;
	}
	restart->state = RESTART_RUNNING;
	restart->entered_ns = stream_now();
	if (!restart->began_ns)
		restart->began_ns = restart->entered_ns;
	if (restart->timeout_ns)
		timer_start(task);
	if (!restart->done)
		return;
	restart->part_size = transfer_aim(task);
	if (!restart->part_size) {
		/* With its own arguments, the call would move its first bytes twice. */
		regs_skip_syscall(task_edit_regs(task), 0);
		restart->part_size = UINT64_MAX;
	}
}

uint64_t restart_expire_due(void)
{
	uint64_t patience_ns = FOREVER;

	for (size_t i = timed.count; i-- > 0;) {
		struct task *task = task_find(timed.items[i]);
		bool is_timed =
			task && task->restart.state == RESTART_RUNNING && task->restart.timeout_ns;
		uint64_t now = stream_now();

		if (is_timed && deadline_of(&task->restart) > now) {
			patience_ns = MIN(patience_ns, deadline_of(&task->restart) - now);
			continue;
		}
		timed.items[i] = timed.items[--timed.count];
		if (is_timed)
			task_interrupt(task);
	}
	return patience_ns;
}

bool restart_needs_tracer(const struct task *task)
{
	const struct restart *restart = &task->restart;

	if (restart->has_stray_sigpipe)
		return true;
	if (restart->state < RESTART_AWAITED || task->hold.is_job_stopped)
		return false;
	if (restart->done || (restart->timeout_ns && restart->blocking->timeout == TIMEOUT_CONNECT))
		return true;
	if (!restart->timeout_ns)
		return false;

	uint64_t again_ns = restart->state == RESTART_RUNNING ? restart->entered_ns : stream_now();

	return restart->began_ns &&
	       again_ns - restart->began_ns >
		       MAX(LATENESS_MAX_NS, restart->timeout_ns / LATENESS_MAX_PART);
}

bool restart_fears_detach(const struct task *task)
{
	return task->stop == STOP_ENTRY && task->syscall.is_open &&
	       (task->restart.state == RESTART_RUNNING ||
		blocking_find(task->syscall.abi, task->syscall.number));
}

bool restart_lingers(const struct task *task)
{
	return task->hold.is_carried && deadline_of(&task->restart) > stream_now() + SOON_NS;
}
