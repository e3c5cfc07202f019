/*
 * The task borrows a system call instruction of its own vDSO, so no code changes under its other
 * threads. All its signals are blocked meanwhile, and syscall user dispatch is off, be it
 * the program's or ours.
 */
#include "capture/remote/call.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "capture/ptrace/dispatch_range.h"
#include "capture/ptrace/mask.h"
#include "capture/ptrace/request.h"
#include "capture/ptrace/status.h"
#include "capture/ptrace/tracer.h"
#include "capture/ptrace/wait.h"
#include "capture/remote/batch.h"
#include "capture/remote/memory.h"
#include "capture/remote/rewind.h"
#include "capture/remote/sandbox.h"
#include "capture/remote/trap_signal.h"
#include "capture/symbols/maps.h"
#include "core/base/compat.h"
#include "core/base/diag.h"
#include "core/stream/stream.h"

enum { SEARCH_SIZE_MAX = 256 << 10 };

bool remote_call_is_possible(const struct task *task)
{
	/* Its stop has yet to be looked at while its earlier records are passed on. */
	if (task->thread.is_past || task->is_unclaimed)
		return false;
	if (task->stop == STOP_ENTRY)
		return task->syscall.is_put_off && task->syscall.abi == task->process->abi;
	/* A wait's own mask would be lost, and with it the signal that it has just let in. */
	if (task->stop == STOP_EXIT && task->restart.state == RESTART_EARNED)
		return false;
	/* A filter may have condemned the task for the call that it is leaving. */
	if (task->stop == STOP_EXIT)
		return !task->process->sandbox || !trap_signal_is_pending(task);
	return task->stop == STOP_SIGNAL || task->stop == STOP_INTERRUPT ||
	       task->stop == STOP_GROUP;
}

/* An instruction can begin wherever a trap can. */
static uint64_t find_instruction_in(struct task *task, const struct mapping *mapping)
{
	size_t size = MIN(mapping->end - mapping->start, SEARCH_SIZE_MAX);
	uint8_t *bytes = xmalloc(size);
	uint64_t address = 0;

	if (!memory_peek(task, mapping->start, bytes, size))
		size = 0;
	for (size_t at = 0; !address && at + SYSCALL_INSTRUCTION_SIZE <= size; at += TRAP_SIZE)
		if (memcmp(bytes + at, abi_syscall_instruction(task->process->abi),
			   SYSCALL_INSTRUCTION_SIZE) == 0)
			address = mapping->start + at;
	free(bytes);
	return address;
}

static uint64_t find_instruction(struct task *task)
{
	struct maps maps = { 0 };
	uint64_t address = 0;

	if (maps_read(&maps, task->tid) != 0)
		return 0;
	VEC_FOR_EACH (mapping, &maps.all)
		if (mapping->is_executable && strcmp(mapping->path, "[vdso]") == 0)
			address = find_instruction_in(task, mapping);
	VEC_FOR_EACH (mapping, &maps.all)
		if (!address && mapping->is_executable && mapping->inode)
			address = find_instruction_in(task, mapping);
	maps_free(&maps);
	return address;
}

/* No mask holds back the signal of a fault. */
static bool is_fault(int status)
{
	int signal = status >> 8;

	return WIFSTOPPED(status) && signal < NSIG && signal != SIGSTOP;
}

/* If it returns false, `last` is the stop or death that came instead, or has no tid. */
static bool run_until(struct task *task, int request, int op, struct waited *last)
{
	struct __ptrace_syscall_info info = { 0 };
	long signal = task->signal;

	task->signal = 0;
	task_store_regs(task);
	while (info.op != op) {
		*last = (struct waited){ 0 };
		if (!request_make(task, request, 0, signal) || !wait_for(task->tid, last))
			return false;

		int event = last->status >> 16;

		tracer.counts.stops++;
		if (!WIFSTOPPED(last->status) || event == PTRACE_EVENT_EXIT ||
		    event == PTRACE_EVENT_EXEC || is_fault(last->status))
			return false;
		/* The task joins the stop of a SIGSTOP at the interrupt that follows. */
		signal = last->status >> 8 == SIGSTOP ? SIGSTOP : 0;
		if (signal)
			stream_emit(&task->thread,
				    (struct event){ .type = EVENT_SIGNAL, .signal = SIGSTOP });
		request_syscall_info(task, &info);
	}
	return true;
}

bool remote_run_until(struct task *task, int request, int op)
{
	struct waited last;
	bool has_arrived = run_until(task, request, op, &last);

	if (!has_arrived && last.tid > 0)
		wait_put_back(&last);
	return has_arrived;
}

static void explain_fault(const struct task *task, int signal)
{
	static pid_t last_explained;

	if (last_explained != task->process->pid)
		diag_warn("a system call for strata raised SIG%s in process %d, and so reset that "
			  "signal's action; trace it with --no-fast, and only its system calls",
			  sigabbrev_np(signal), task->process->pid);
	last_explained = task->process->pid;
}

/* Makes the call and puts the registers back. False if the task is dying instead. */
static bool run_call(struct task *task, uint64_t number, const uint64_t *args, int64_t *result)
{
	enum abi abi = task->process->abi;
	struct regs saved = *task_regs(task), *regs = task_edit_regs(task);
	struct waited last;

	/* A filter might kill the task for skipping its own call, so ours replaces that one. */
	if (task->stop == STOP_ENTRY) {
		regs_aim_syscall(&saved, regs_ip(&saved) - SYSCALL_INSTRUCTION_SIZE,
				 task->syscall.number);
		regs_set_syscall_number(regs, (int64_t)number);
	} else {
		regs_aim_syscall(regs, task_space(task)->syscall_ip, number);
	}
	for (unsigned i = 0; i < SYSCALL_ARGUMENTS; i++)
		regs_set_syscall_argument(regs, abi, i, args[i]);
	if (run_until(task, PTRACE_SYSCALL, PTRACE_SYSCALL_INFO_EXIT, &last)) {
		*result = regs_result(task_regs(task), abi);
	} else if (is_fault(last.status)) {
		explain_fault(task, WSTOPSIG(last.status));
		task_space(task)->syscall_ip = 0;
		*result = -EFAULT;
	} else {
		if (last.tid > 0)
			wait_put_back(&last);
		return false;
	}
	*task_edit_regs(task) = saved;
	return true;
}

static int64_t remote_call_allowed(struct task *task, uint64_t number, const uint64_t *args)
{
	struct dispatch_range own = dispatch_range_fetch(task->tid);
	int64_t result;

	mask_park(task, UINT64_MAX);
	if (own.mode)
		dispatch_range_store(task->tid, (struct dispatch_range){ .mode = DISPATCH_OFF });
	if ((task->stop != STOP_ENTRY && !rewind_before_detour(task)) ||
	    !run_call(task, number, args, &result)) {
		task->stop = STOP_GONE;
		return -ESRCH;
	}
	if (own.mode)
		dispatch_range_store(task->tid, own);
	mask_unpark(task);
	/* Only on its way through signal handling does a task restart a call or rejoin a stop. */
	task->stop = STOP_EXIT;
	request_interrupt(task);
	return task->process->abi == ABI_I386 && result < -ERRNO_MAX ? (uint32_t)result : result;
}

static struct sandbox_query query_for(const struct task *task, const char *name,
				      const uint64_t *args)
{
	struct sandbox_query query = { .number = syscall_number(task->process->abi, name) };

	memcpy(query.args, args, sizeof query.args);
	return query;
}

/* That takes CAP_SYS_ADMIN, and a tracer that has no filter itself. It lasts for this stop. */
static bool suspend_filters(struct task *task)
{
	return task_set_options(task, PTRACE_O_EXITKILL | PTRACE_O_SUSPEND_SECCOMP);
}

bool remote_call_is_allowed(struct task *task, const char *name,
			    const uint64_t args[SYSCALL_ARGUMENTS], unsigned unknown)
{
	struct sandbox_query query = query_for(task, name, args);

	query.unknown = unknown | UNKNOWN_IP;
	return sandbox_allows(task, &query) || suspend_filters(task);
}

int64_t remote_call(struct task *task, const char *name, const uint64_t args[SYSCALL_ARGUMENTS])
{
	struct space *space = task_space(task);
	struct sandbox_query query = query_for(task, name, args);

	if (!remote_call_is_possible(task))
		return -EBUSY;
	batch_flush(task);
	/* A program may unmap or move its vDSO, and a site may come to cover any other address. */
	if (!memory_holds_syscall(task, task->process->abi, space->syscall_ip))
		space->syscall_ip = find_instruction(task);
	if (!space->syscall_ip)
		return -ENOEXEC;
	query.ip = task->stop == STOP_ENTRY ? regs_ip(task_regs(task))
					    : space->syscall_ip + SYSCALL_INSTRUCTION_SIZE;
	if (!sandbox_allows(task, &query) && !suspend_filters(task))
		return -EPERM;
	/* Without us, the task would never get its registers back. */
	task_bind(task);
	return remote_call_allowed(task, query.number, args);
}

/* The kernel keeps one SIGTRAP at a time, so the program's own may stand in for the step's. */
static bool is_end_of_step(struct task *task, int status, uint64_t from)
{
	siginfo_t info;

	if (status >> 8 != SIGTRAP || !request_siginfo(task, &info))
		return false;
	if (info.si_code > 0)
		return info.si_code == TRAP_TRACE || info.si_code == TRAP_BRKPT;
	if (regs_ip(task_regs(task)) == from || !(task->mask.blocked & signal_bit(SIGTRAP)))
		return false;
	task->signal = SIGTRAP; /* It is blocked again, and so goes back in the queue. */
	return true;
}

bool remote_step(struct task *task, bool is_syscall)
{
	uint64_t from = regs_ip(task_regs(task));
	struct waited waited;

	task_bind(task);
	task_store_regs(task);
	task->stop = STOP_RUNNING;
	do {
		long signal = task->signal;

		task->signal = 0;
		if (!request_make(task, is_syscall ? PTRACE_SYSCALL : PTRACE_SINGLESTEP, 0,
				  signal) ||
		    !wait_for(task->tid, &waited))
			return false;
	} while (waited.status >> 8 == (PTRACE_EVENT_STOP << 8 | SIGTRAP));
	if (is_syscall || !is_end_of_step(task, waited.status, from)) {
		wait_put_back(&waited);
		return false;
	}
	task->stop = STOP_SIGNAL;
	return trap_signal_repair(task, SIGTRAP);
}
