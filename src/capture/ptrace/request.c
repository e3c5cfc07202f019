#include "capture/ptrace/request.h"

#include <errno.h>
#include <string.h>

#include "capture/ptrace/invariant.h"
#include "capture/ptrace/tracer.h"
#include "core/base/compat.h"
#include "core/base/diag.h"

static const char *request_name(int request)
{
#define NAMED(name)                                                                                \
	{                                                                                          \
		PTRACE_##name, #name                                                               \
	}
	static const struct {
		int request;
		const char *name;
	} names[] = {
		NAMED(CONT),
		NAMED(DETACH),
		NAMED(GETEVENTMSG),
		NAMED(GETSIGINFO),
		NAMED(GETSIGMASK),
		NAMED(GET_SYSCALL_INFO),
		NAMED(INTERRUPT),
		NAMED(LISTEN),
		NAMED(PEEKTEXT),
		NAMED(POKETEXT),
		NAMED(SECCOMP_GET_FILTER),
		NAMED(SEIZE),
		NAMED(SETOPTIONS),
		NAMED(SETSIGINFO),
		NAMED(SETSIGMASK),
		NAMED(SINGLESTEP),
		NAMED(SYSCALL),
		NAMED(SYSEMU),
		{ REQUEST_GET_DISPATCH, "GET_SYSCALL_USER_DISPATCH_CONFIG" },
		{ REQUEST_SET_DISPATCH, "SET_SYSCALL_USER_DISPATCH_CONFIG" },
	};
#undef NAMED

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		if (names[i].request == request)
			return names[i].name;
	return "?";
}

static void log_request(pid_t tid, const char *name, bool is_done)
{
	int error = errno;

	diag_warn("task %d: PTRACE_%s: %s", tid, name, is_done ? "ok" : strerrorname_np(error));
	errno = error;
}

static void note_failure(struct task *task, const char *name)
{
	if (errno != ESRCH)
		invariant_break(name, strerror(errno));
	else if (task_is_stopped(task))
		task->stop = STOP_GONE;
}

long request_try(int request, pid_t tid, uintptr_t address, uintptr_t data)
{
	errno = 0; /* PTRACE_PEEKTEXT may return any value. */

	long result = ptrace(request, tid, address, data);

	if (tracer.options->debug)
		log_request(tid, request_name(request), !errno);
	return result;
}

bool request_make(struct task *task, int request, uintptr_t address, uintptr_t data)
{
	if (request_try(request, task->tid, address, data) >= 0)
		return true;
	/* A task that was killed in a group stop is at its exit stop, and can't listen. */
	if (request == PTRACE_LISTEN && errno == EIO)
		errno = ESRCH;
	note_failure(task, request_name(request));
	return false;
}

bool request_siginfo(struct task *task, siginfo_t *info)
{
	return request_make(task, PTRACE_GETSIGINFO, 0, (uintptr_t)info);
}

bool request_syscall_info(struct task *task, struct __ptrace_syscall_info *info)
{
	return request_make(task, PTRACE_GET_SYSCALL_INFO, sizeof *info, (uintptr_t)info);
}

bool request_options(struct task *task, long options)
{
	if (options & PTRACE_O_SUSPEND_SECCOMP)
		return request_try(PTRACE_SETOPTIONS, task->tid, 0, options) == 0;
	return request_make(task, PTRACE_SETOPTIONS, 0, options);
}

void request_interrupt(struct task *task)
{
	task->interruption.is_requested = true;
	request_make(task, PTRACE_INTERRUPT, 0, 0);
}

bool request_check(struct task *task, const char *name, bool is_done)
{
	if (tracer.options->debug)
		log_request(task->tid, name, is_done);
	if (!is_done)
		note_failure(task, name);
	return is_done;
}
