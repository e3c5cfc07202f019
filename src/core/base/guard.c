/*
 * The handler runs on a stack of its own, since the crash may be a stack overflow. A reserve of
 * memory is given back at the first failure, so that the tracees can be released after memory has
 * run out.
 */
#include "core/base/guard.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/base/alloc.h"
#include "core/base/compat.h"
#include "core/base/diag.h"

enum { SIGNAL_STACK_SIZE = 64 << 10, RESERVE_SIZE = 4 << 20 };

/* The cause of a failure is a signal's number, or one of these. */
enum { CAUSE_NO_MEMORY = -1, CAUSE_REPORTED = -2 };

static const int crash_signals[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT };

struct guard_scope *guard_innermost;

static struct sigaction former_actions[NSIG];
static void (*on_failure)(void);
static void *reserve = MAP_FAILED;
static volatile sig_atomic_t latest_cause;

void guard_on_failure(void (*failed)(void))
{
	on_failure = failed;
}

/* Returns only if no guarded code is running. */
static void escape(int cause)
{
	struct guard_scope *scope = guard_innermost;

	if (!scope)
		return;
	guard_innermost = scope->outer;
	latest_cause = cause;
	siglongjmp(scope->way_out, 1);
}

static void on_crash(int signal, siginfo_t *info, void *context)
{
	bool was_sent = info->si_code <= 0;

	(void)context;
	if (was_sent && info->si_pid != getpid())
		return;
	/* libdw asserts that some of its allocations succeed. */
	escape(signal == SIGABRT && errno == ENOMEM ? CAUSE_NO_MEMORY : signal);
	/* An instruction that has faulted does so again. */
	sigaction(signal, &former_actions[signal], NULL);
	if (was_sent || signal == SIGTRAP)
		raise(signal);
}

static bool reserve_give_back(void)
{
	bool had_some = reserve != MAP_FAILED && munmap(reserve, RESERVE_SIZE) == 0;

	reserve = MAP_FAILED;
	return had_some;
}

GUARDABLE static void say(const char *part, int cause)
{
	if (cause == CAUSE_NO_MEMORY)
		diag_warn("out of memory in %s, so the trace ends here; trace less, or raise the "
			  "limit (ulimit -v)",
			  part);
	else if (cause != CAUSE_REPORTED)
		diag_warn("%s crashed with SIG%s, so the trace ends here; report a bug", part,
			  sigabbrev_np(cause));
}

/* A trace on stderr finishes its line before a message, and may be the very part that is broken. */
static void report(const char *part, int cause)
{
	static bool has_reported;
	struct guard line_end = { .part = part };

	if (has_reported)
		return;
	has_reported = true;
	GUARDED(&line_end, say(part, cause));
	if (line_end.has_failed) {
		diag_before(NULL, NULL);
		say(part, cause);
	}
}

void guard_recover(struct guard *guard)
{
	guard->has_failed = true;
	reserve_give_back();
	report(guard->part, latest_cause);
	on_failure();
}

static bool on_no_memory(void)
{
	escape(CAUSE_NO_MEMORY);
	if (!reserve_give_back())
		return false;
	report("the tracing process", CAUSE_NO_MEMORY);
	on_failure();
	return true;
}

static void on_fatal_message(void)
{
	escape(CAUSE_REPORTED);
}

void guard_start(void)
{
	static char stack[SIGNAL_STACK_SIZE];
	/* With SA_NODEFER, a jump out of the handler leaves the signal mask as it was. */
	const struct sigaction action = {
		.sa_sigaction = on_crash,
		.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART,
	};
	sigset_t signals;

	reserve = mmap(NULL, RESERVE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		       0);
	alloc_on_failure(on_no_memory);
	diag_on_failure(on_fatal_message);
	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof stack }, NULL);
	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_LENGTH(crash_signals); i++) {
		sigaction(crash_signals[i], &action, &former_actions[crash_signals[i]]);
		sigaddset(&signals, crash_signals[i]);
	}
	sigprocmask(SIG_UNBLOCK, &signals, NULL);
}
