// about: is killed by its seccomp filter for a call that only a tracer would make, or runs a command so
// build: cc -D_GNU_SOURCE -g -O2 -pthread -o $OUT $SRC -lseccomp
#include <errno.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>

#include "scenes.h"

enum { FIRST, WHEN_HOT, WHEN_TOLD, IN_THREAD, FOR_COMMAND };

static const char *rule;

static void on_trap(UNUSED int signal)
{
}

static int add_rule(scmp_filter_ctx filter)
{
	const uint32_t kill = SCMP_ACT_KILL_PROCESS;

	if (is(rule, "clocks"))
		return seccomp_rule_add(filter, kill, SCMP_SYS(clock_gettime), 1,
					SCMP_A0(SCMP_CMP_GT, CLOCK_MONOTONIC));
	if (is(rule, "link-size"))
		return seccomp_rule_add(filter, kill, SCMP_SYS(readlink), 1,
					SCMP_A2(SCMP_CMP_GT, 100));
	if (is(rule, "no-replace"))
		return seccomp_rule_add(
			filter, kill, SCMP_SYS(mmap), 1,
			SCMP_A3(SCMP_CMP_MASKED_EQ, MAP_FIXED_NOREPLACE, MAP_FIXED_NOREPLACE));
	if (is(rule, "dont-fork"))
		return seccomp_rule_add(filter, kill, SCMP_SYS(madvise), 1,
					SCMP_A2(SCMP_CMP_EQ, MADV_DONTFORK));
	if (is(rule, "harmless"))
		return seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(kcmp), 0);
	return seccomp_rule_add(filter, kill, seccomp_syscall_resolve_name(rule), 0);
}

static void confine(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	CHECK(add_rule(filter) == 0 && seccomp_load(filter) == 0);
}

static void *beat_when_told(UNUSED void *unused)
{
	confine();
	SAY("ready");
	await_test();
	beats(2L * HOT);
	SAY("done");
	await_test();
	_exit(0);
}

/* A trap that comes while SIGTRAP is blocked resets its handler. */
static void beat_with_traps_blocked(void)
{
	sigset_t trap;

	sigemptyset(&trap);
	sigaddset(&trap, SIGTRAP);
	sigprocmask(SIG_BLOCK, &trap, NULL);
	beats(HOT);
	sigprocmask(SIG_UNBLOCK, &trap, NULL);
}

/* usage: picky-sandbox RULE MOMENT [COMMAND...] */
int main(int argc, char **argv)
{
	CHECK(argc > 2);
	rule = argv[1];

	long moment = strtol(argv[2], NULL, 10);

	if (moment == WHEN_TOLD)
		beat_when_told(NULL);
	if (moment == IN_THREAD)
		thread_join(thread_start(beat_when_told, NULL));
	if (moment == FOR_COMMAND) {
		confine();
		CHECK(execvp(argv[3], argv + 3) == 0);
	}
	CHECK(signal(SIGTRAP, on_trap) != SIG_ERR);
	if (moment == FIRST)
		confine();
	beats(HOT);
	if (moment == WHEN_HOT)
		confine();
	beat_with_traps_blocked();
	CHECK(raise(SIGTRAP) == 0);
	return 0;
}
