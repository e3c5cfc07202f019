#include "capture/syscall/fault.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "capture/ptrace/request.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/memory.h"
#include "core/base/diag.h"
#include "core/desc/numbers.h"

/* The last one given counts. A call without a name gets faults only if its number was given. */
static const struct injection *injection_for(enum abi abi, uint64_t number)
{
	const struct trace_options *options = tracer.options;

	for (size_t i = options->injections.count; i-- > 0;)
		if (syscall_set_has(&options->injections.items[i].calls, abi, number) &&
		    (syscall_name(abi, number) || !options->injections.items[i].calls.has_beyond))
			return &options->injections.items[i];
	return NULL;
}

bool fault_concerns(enum abi abi, uint64_t number)
{
	VEC_FOR_EACH (injection, &tracer.options->injections)
		if (syscall_set_may_have(&injection->calls, abi, number))
			return true;
	return false;
}

/* Calls are counted for each number in each task. */
static bool is_its_turn(struct task *task, const struct injection *injection, uint64_t number)
{
	if (!task->faults.turns)
		task->faults.turns =
			xcalloc(ABI_COUNT * (SYSCALL_LIMIT + 1), sizeof *task->faults.turns);

	uint64_t turn =
		++task->faults.turns[task->syscall.abi + ABI_COUNT * MIN(number, SYSCALL_LIMIT)];

	return turn >= injection->first && turn <= injection->last &&
	       (turn - injection->first) % injection->step == 0;
}

/* The messages begin with strace's words. */
static bool poke_one(struct task *task, const struct poke *poke)
{
	const struct syscall *syscall = &task->syscall;
	const char *name = syscall_name(syscall->abi, syscall->number);
	unsigned count =
		name ? syscall_rows[syscall->abi][syscall->number].registers : SYSCALL_ARGUMENTS;

	if (poke->argument >= count) {
		diag_warn("poke_tcb: Failed to tamper with process %d: requested to tamper with "
			  "argument #%u, but system call '%s' has only %u arguments; name one that "
			  "it has",
			  task->tid, poke->argument + 1, name ? name : "?", count);
		return false;
	}
	if (memory_poke(task, syscall->args[poke->argument], poke->bytes, poke->size))
		return true;
	diag_warn("poke_tcb: Failed to tamper with process %d: couldn't poke; name an argument "
		  "that points to enough mapped memory",
		  task->tid);
	return false;
}

/* Returns FAULT_IN_ARGUMENTS if it wrote anything. */
static unsigned poke(struct task *task, const struct injection *injection, enum phase phase)
{
	unsigned faults = 0;

	VEC_FOR_EACH (next, &injection->pokes)
		if (next->phase == phase && poke_one(task, next))
			faults = FAULT_IN_ARGUMENTS;
	return faults;
}

static bool is_admitted(struct task *task, struct call *call)
{
	call->captured.live_reader = &task->thread.live_reader;
	call->captured.phase = AT_ENTRY;

	bool is_in = tracer.options->admits(
		&(struct event){ EVENT_ENTER, task->process->pid, task->tid, call->abi,
				 task->syscall.entry_ns, &call->captured, .call = call });

	captured_clear(&call->captured);
	return is_in;
}

void fault_entered(struct task *task, struct call *call)
{
	struct syscall *syscall = &task->syscall;
	uint64_t number = syscall_effective(syscall->abi, syscall->number, syscall->args[0]);
	const struct injection *injection = injection_for(syscall->abi, number);

	if (!injection || task->birth.is_launching || !is_admitted(task, call) ||
	    !is_its_turn(task, injection, number))
		return;
	syscall->injection = injection;
	syscall->faults = poke(task, injection, AT_ENTRY);
	task->hold.delay_ns = injection->delays_ns[AT_ENTRY];
	if (injection->signal && tgkill(task->process->pid, task->tid, injection->signal) == 0)
		task->faults.signals |= UINT64_C(1) << (injection->signal - 1);
	if (!injection->sets_result)
		return;
	syscall->faults |= FAULT_IN_RESULT | (injection->is_success ? FAULT_IS_SUCCESS : 0);
	regs_set_syscall_number(
		task_edit_regs(task),
		injection->stand_in ? syscall_number(syscall->abi, injection->stand_in) : -1);
	/* What is not made leaves nothing for the tracer to follow. */
	syscall->policy = POLICY_NONE;
}

/*
 * The kernel ignores a signal that a seccomp stop is resumed with, so ours is sent with tgkill and
 * corrected here. In a pid namespace below ours, its sender is 0.
 */
void fault_signalled(struct task *task, siginfo_t *info)
{
	int signal = info->si_signo;
	uint64_t bit = UINT64_C(1) << (signal - 1);

	if (!(task->faults.signals & bit) || info->si_code != SI_TKILL ||
	    (info->si_pid && info->si_pid != getpid()))
		return;
	if (signal < SIGRTMIN) /* The others queue, so more may come. */
		task->faults.signals &= ~bit;
	memset(info, 0, sizeof *info);
	info->si_signo = signal;
	info->si_code = SI_KERNEL;
	request_make(task, PTRACE_SETSIGINFO, 0, (uintptr_t)info);
}

int64_t fault_exited(struct task *task, struct call *call, int64_t result)
{
	struct syscall *syscall = &task->syscall;
	const struct injection *injection = syscall->injection;

	if (!injection)
		return result;
	syscall->injection = NULL;
	if (injection->sets_result) {
		result = syscall->abi == ABI_I386 ? (int32_t)injection->result : injection->result;
		regs_set_result(task_edit_regs(task), result);
	}
	if (!call)
		return result;
	syscall->faults |= poke(task, injection, AT_EXIT);
	if (injection->has_delay[AT_ENTRY] || injection->has_delay[AT_EXIT])
		syscall->faults |= FAULT_IN_TIME;
	task->hold.delay_ns = injection->delays_ns[AT_EXIT];
	call->results[RESULT_FAULTS] |= syscall->faults;
	return result;
}
