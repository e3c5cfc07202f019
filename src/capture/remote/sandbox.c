#include "capture/remote/sandbox.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/ptrace/request.h"
#include "capture/ptrace/status.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/bpf.h"
#include "capture/remote/memory.h"
#include "capture/remote/trial.h"
#include "core/base/diag.h"
#include "core/base/proc.h"

/* One filter. Like the kernel's, they form chains that forks share. */
struct sandbox {
	struct sandbox *older;
	unsigned users;
	enum {
		SANDBOX_READ,      /* We saw it being loaded. */
		SANDBOX_INHERITED, /* From strata, as in a container: see capture/remote/trial.h. */
		SANDBOX_UNKNOWN,
	} kind;
	bool reads_ip;
	size_t length;
	struct sock_filter program[];
};

static struct sandbox *sandbox_new(int kind, size_t length)
{
	struct sandbox *sandbox = xcalloc(1, sizeof *sandbox + length * sizeof sandbox->program[0]);

	sandbox->users = 1;
	sandbox->kind = kind;
	sandbox->length = length;
	return sandbox;
}

struct sandbox *sandbox_inherited(void)
{
	return prctl(PR_GET_SECCOMP) == SECCOMP_MODE_DISABLED ? NULL
							      : sandbox_new(SANDBOX_INHERITED, 0);
}

struct sandbox *sandbox_share(struct sandbox *sandbox)
{
	if (sandbox)
		sandbox->users++;
	return sandbox;
}

void sandbox_release(struct sandbox *sandbox)
{
	while (sandbox && --sandbox->users == 0) {
		struct sandbox *older = sandbox->older;

		free(sandbox);
		sandbox = older;
	}
}

/* The instruction pointer and the arguments follow each other in seccomp_data, two words each. */
static uint32_t unknown_words(unsigned unknown)
{
	const unsigned first =
		offsetof(struct seccomp_data, instruction_pointer) / sizeof(uint32_t);
	uint32_t words = 0;

	for (unsigned value = 0; value <= SYSCALL_ARGUMENTS; value++)
		if (unknown >> value & 1)
			words |= 3U << (first + 2 * value);
	return words;
}

static bool filter_allows(const struct sandbox *sandbox, enum abi abi,
			  const struct sandbox_query *query)
{
	struct seccomp_data data = { (int)query->number, abi_audit_arch(abi), query->ip, { 0 } };

	if (sandbox->kind != SANDBOX_READ)
		return sandbox->kind == SANDBOX_INHERITED && abi == ABI_NATIVE &&
		       trial_passes(query->number, query->args);
	for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
		data.args[i] = abi == ABI_I386 ? (uint32_t)query->args[i] : query->args[i];

	uint32_t action = bpf_verdict(sandbox->program, sandbox->length, &data,
				      unknown_words(query->unknown)) &
			  SECCOMP_RET_ACTION_FULL;

	return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
}

bool sandbox_allows(const struct task *task, const struct sandbox_query *query)
{
	for (const struct sandbox *next = task->process->sandbox; next; next = next->older)
		if (!filter_allows(next, task->process->abi, query))
			return false;
	return true;
}

static struct sandbox *sandbox_examined(struct sandbox *sandbox)
{
	const uint32_t ip = offsetof(struct seccomp_data, instruction_pointer);

	for (size_t i = 0; i < sandbox->length; i++)
		sandbox->reads_ip |= sandbox->program[i].code == (BPF_LD | BPF_W | BPF_ABS) &&
				     sandbox->program[i].k - ip < sizeof(uint64_t);
	return sandbox;
}

bool sandbox_reads_ip(const struct process *process)
{
	for (const struct sandbox *next = process->sandbox; next; next = next->older)
		if (next->reads_ip || next->kind == SANDBOX_UNKNOWN)
			return true;
	return false;
}

static bool are_alike(const struct sandbox *one, const struct sandbox *other)
{
	return one->kind == other->kind && one->length == other->length &&
	       memcmp(one->program, other->program, one->length * sizeof one->program[0]) == 0;
}

/* Threads may have different filters. A call has to pass those of them all. */
static void process_add_filter(struct process *process, struct sandbox *sandbox)
{
	for (const struct sandbox *known = process->sandbox; known; known = known->older) {
		if (are_alike(known, sandbox)) {
			free(sandbox);
			return;
		}
	}
	sandbox->older = process->sandbox;
	process->sandbox = sandbox;
}

void sandbox_learn(struct task *task)
{
	struct status status;
	long count = 0, length;

	if (!status_read(&status, task->tid) || status.seccomp_mode == SECCOMP_MODE_DISABLED)
		return;
	for (; (length = request_try(PTRACE_SECCOMP_GET_FILTER, task->tid, count, 0L)) > 0;
	     count++) {
		struct sandbox *sandbox = sandbox_new(SANDBOX_READ, length);

		request_try(PTRACE_SECCOMP_GET_FILTER, task->tid, count,
			    (uintptr_t)sandbox->program);
		process_add_filter(task->process, sandbox_examined(sandbox));
	}
	if (!count || errno != ENOENT)
		process_add_filter(task->process, sandbox_new(SANDBOX_UNKNOWN, 0));
}

/* The mode that the call asks for, or SECCOMP_MODE_DISABLED if it is about something else. */
static int mode_requested(const struct syscall *syscall)
{
	uint32_t operation = syscall->args[0];

	if (syscall->policy == POLICY_PRCTL)
		return operation == PR_SET_SECCOMP ? (int)syscall->args[1] : SECCOMP_MODE_DISABLED;
	if (operation == SECCOMP_SET_MODE_STRICT && !syscall->args[1] && !syscall->args[2])
		return SECCOMP_MODE_STRICT;
	return operation == SECCOMP_SET_MODE_FILTER ? SECCOMP_MODE_FILTER : SECCOMP_MODE_DISABLED;
}

static struct sandbox *sandbox_read(struct task *task, uint64_t address)
{
	uint64_t pointer = memory_word(task, address + abi_word_size(task->syscall.abi));
	uint16_t length;

	if (memory_read(task, address, &length, sizeof length)) {
		struct sandbox *sandbox = sandbox_new(SANDBOX_READ, length);

		if (memory_read(task, pointer, sandbox->program,
				length * sizeof sandbox->program[0]))
			return sandbox_examined(sandbox);
		free(sandbox);
	}
	return sandbox_new(SANDBOX_UNKNOWN, 0);
}

/* Libraries pass NULL to learn what the kernel supports. */
static bool loads_filter(const struct syscall *syscall)
{
	return mode_requested(syscall) == SECCOMP_MODE_FILTER && syscall->args[2];
}

/* What the task's call will put it under, or NULL. Under any filter, strict mode is refused. */
static struct sandbox *sandbox_of_call(struct task *task)
{
	const struct syscall *syscall = &task->syscall;

	if (mode_requested(syscall) == SECCOMP_MODE_STRICT && !task->seccomp.is_filtered &&
	    !task->process->sandbox)
		return sandbox_new(SANDBOX_UNKNOWN, 0);
	return loads_filter(syscall) ? sandbox_read(task, syscall->args[2]) : NULL;
}

void sandbox_foresee(struct task *task, void (*judge)(struct task *task))
{
	struct process *process = task->process;
	struct sandbox *coming = sandbox_of_call(task);

	if (!coming)
		return;
	coming->older = process->sandbox;
	process->sandbox = coming;
	judge(task);
	process->sandbox = coming->older;
	free(coming);
}

/* The filter counts from the entry, since it may bind other threads before this one returns. */
bool sandbox_call_entered(struct task *task)
{
	const struct syscall *syscall = &task->syscall;
	struct process *process = task->process;
	struct sandbox *sandbox = sandbox_of_call(task);

	if (!sandbox)
		return false;
	sandbox->older = process->sandbox;
	process->sandbox = sandbox;
	return !sandbox->older && task->seccomp.is_filtered && syscall->policy == POLICY_SECCOMP &&
	       (syscall->args[1] & SECCOMP_FILTER_FLAG_TSYNC);
}

int64_t sandbox_call_exited(struct task *task, int64_t result)
{
	const struct syscall *syscall = &task->syscall;
	struct process *process = task->process;
	int option = syscall->policy == POLICY_PRCTL ? (int)syscall->args[0] : -1;

	if (option == PR_SET_NO_NEW_PRIVS && result == 0)
		process->wants_no_new_privs = true;
	if (!task->seccomp.is_filtered || process->sandbox)
		return result;
	if (mode_requested(syscall) == SECCOMP_MODE_STRICT && result == -EINVAL) {
		task->seccomp.is_strict = true;
		return 0;
	}
	if (option == PR_GET_SECCOMP && result > 0)
		return SECCOMP_MODE_DISABLED;
	if (option == PR_GET_NO_NEW_PRIVS && result > 0)
		return process->wants_no_new_privs;
	return result;
}

void sandbox_enforce_strict(struct task *task)
{
	static const char *const allowed[] = { "read", "write", "exit", "sigreturn",
					       "rt_sigreturn" };

	for (size_t i = 0; i < ARRAY_LENGTH(allowed); i++)
		if ((int)task->syscall.number == syscall_number(task->syscall.abi, allowed[i]))
			return;
	kill(task->tid, SIGKILL);
}

void sandbox_explain_exec(const struct task *task)
{
	struct stat file;

	if (task->thread.is_shown || !task->seccomp.is_filtered || tracer.is_ending ||
	    geteuid() == 0)
		return;

	if (stat(proc_path(task->tid, "exe").text, &file) == 0 &&
	    (file.st_mode & (S_ISUID | S_ISGID)) && file.st_uid != geteuid() &&
	    !task->process->wants_no_new_privs)
		diag_warn("process %d runs a setuid or setgid program without its privileges, "
			  "because of strata's seccomp filter; leave out --seccomp-bpf",
			  task->tid);
}
