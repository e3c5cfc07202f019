/* The seccomp filter and the agent's rules, which both derive from the table of policies. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "capture/agent/rule.h"
#include "capture/patch/plans.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/bpf.h"
#include "capture/syscall/filter.h"

#define STOPS(name, ...) filter_stops(number_of(name), (uint64_t[SYSCALL_ARGUMENTS]){ __VA_ARGS__ })
#define ALLOWS(name, ...)                                                                          \
	agent_allows(number_of(name), (uint64_t[SYSCALL_ARGUMENTS]){ __VA_ARGS__ })

enum feature { PROBES = 1 << 0, AGENT = 1 << 1, SHARED_OUTPUT = 1 << 2 };

static struct sock_fprog filter;
static unsigned needs;
static uint64_t mode;
static struct agent_tables tables;

/* The agent's tables start out as cautious as can be: all is guarded, and no class is known. */
static void trace_set_up(const char *selection, unsigned features)
{
	static struct trace_options options;

	syscall_set_parse(&options.syscalls, selection);
	tracer.options = &options;
	tracer.has_agent = features & AGENT;
	tracer.alters_all = features & PROBES;
	tracer.watches_code = tracer.watches_masks = features & (AGENT | PROBES);
	tracer.shares_output = features & SHARED_OUTPUT;
	free(filter.filter);
	assert_true(filter_build(&filter));
	needs = policy_needs(ABI_NATIVE) | NEED_IN_AGENT;
	mode = MODE_SHOWN | MODE_SYSCALLS | MODE_CLASSES;
	tables.guard =
		(struct guard){ .is_limited = true, .count = 1, .ranges = { { 0, UINT64_MAX } } };
	memset(&tables.classes, 0, sizeof tables.classes);
}

static int number_of(const char *name)
{
	int number = syscall_number(ABI_NATIVE, name);

	assert_true(number >= 0);
	return number;
}

static bool filter_stops_at(uint64_t ip, int number, const uint64_t *args)
{
	struct seccomp_data call = { number, abi_audit_arch(ABI_NATIVE), ip, { 0 } };

	memcpy(call.args, args, sizeof call.args);

	uint32_t verdict = bpf_verdict(filter.filter, filter.len, &call, 0);

	if (verdict != SECCOMP_RET_ALLOW)
		assert_int_equal(verdict, SECCOMP_RET_TRACE | FILTER_MARK);
	return verdict != SECCOMP_RET_ALLOW;
}

static bool filter_stops(int number, const uint64_t *args)
{
	return filter_stops_at(0x401000, number, args);
}

static bool agent_allows(int number, const uint64_t *args)
{
	bool is_shown = syscall_set_has(&tracer.options->syscalls, ABI_NATIVE, number);
	struct syscall_rule rule = plans_rule(number, needs, is_shown);

	return rule_allows(&tables, &rule, mode, args);
}

/* Whether the tracer hears of the call, be it before or after. */
static bool agent_stops(int number, const uint64_t *args)
{
	struct syscall_rule rule = plans_rule(number, needs, 0);

	return !agent_allows(number, args) || rule_reports(&rule, mode, args);
}

static void test_a_plain_trace_stops_for_little(void **state)
{
	(void)state;
	trace_set_up("getpid", SHARED_OUTPUT);
	assert_true(STOPS("getpid", 0) && STOPS("seccomp", 0) && STOPS("prctl", 0));
	assert_true(STOPS("clone3", 0) && STOPS("clone", CLONE_UNTRACED | SIGCHLD));
	assert_true(STOPS("epoll_pwait", 0) && STOPS("semop", 0));
	assert_false(STOPS("clone", SIGCHLD) || STOPS("execve", 0) || STOPS("exit_group", 0));
	assert_false(STOPS("mmap", 0, 1, PROT_EXEC) || STOPS("munmap", 1) || STOPS("setuid", 0));
	assert_false(STOPS("write", 1) || STOPS("close", 1) || STOPS("read", 0));
	assert_false(STOPS("rt_sigaction", SIGTRAP) || STOPS("rt_sigprocmask", 0));
}

static void test_probes_need_memory_and_trap_signals(void **state)
{
	(void)state;
	trace_set_up("none", PROBES);
	assert_true(STOPS("mmap", 0, 1, PROT_READ | PROT_EXEC) && STOPS("mmap", 1UL << 32));
	assert_true(STOPS("munmap", 0) && STOPS("mprotect", 0) && STOPS("setuid", 0));
	assert_true(STOPS("brk", 1) && STOPS("prlimit64", 0, 0, 1));
	assert_true(STOPS("rt_sigaction", SIGTRAP) && STOPS("rt_sigreturn", 0));
	assert_false(STOPS("mmap", 0, 1, PROT_READ) || STOPS("brk", 0));
	assert_false(STOPS("prlimit64", 1, 1, 0, 1) || STOPS("rt_sigaction", SIGINT));
	assert_false(STOPS("execve", 0) || STOPS("chroot", 0));
}

static void test_closes_stop_only_where_a_class_matters(void **state)
{
	(void)state;
	trace_set_up("none", AGENT);
	assert_false(STOPS("write", 1) || STOPS("close", 1) || STOPS("dup3", 3, 1));
	trace_set_up("none", AGENT | SHARED_OUTPUT);
	assert_true(STOPS("write", 1) && STOPS("splice", 3, 0, 2) && STOPS("close", 2));
	assert_true(STOPS("dup3", 3, 4) && STOPS("close_range", 3, 4));
	assert_false(STOPS("write", 3) || STOPS("splice", 1, 0, 3) || STOPS("close", 3));
	assert_false(STOPS("socket", AF_NETLINK));
	trace_set_up("write", AGENT | SHARED_OUTPUT);
	assert_true(STOPS("close", 3));
	trace_set_up("sendto", AGENT);
	assert_true(STOPS("close", 3) && STOPS("dup3", 3, 4) && STOPS("socket", AF_NETLINK));
	assert_true(STOPS("unshare", CLONE_FILES));
	assert_false(STOPS("unshare", CLONE_NEWNS) || STOPS("write", 1));
}

static void test_the_filter_lets_the_agent_by(void **state)
{
	const uint64_t args[SYSCALL_ARGUMENTS] = { 0 };

	(void)state;
	trace_set_up("!getppid", AGENT);
	assert_false(STOPS("getppid", 0));
	assert_false(filter_stops_at(AGENT_CODE + 1, number_of("getpid"), args));
	assert_true(filter_stops_at(AGENT_CODE + AGENT_CODE_SIZE, number_of("getpid"), args));
}

/* The agent clears a class itself, and has a stop when a blocking call turns out to need one. */
static bool agent_stands_in(int number)
{
	enum watch watch = policy_row(ABI_NATIVE, number)->watch;

	return watch == WATCH_CLOSE || watch == WATCH_REPLACE ||
	       (blocking_find(ABI_NATIVE, number) && watch != WATCH_OUTPUT);
}

static void test_the_agent_stops_where_the_filter_would(void **state)
{
	static const uint64_t values[] = { 0,
					   1,
					   2,
					   3,
					   SIGILL,
					   SIGTRAP,
					   SIGBUS,
					   SIGSEGV,
					   SIGSYS,
					   CLONE_FILES,
					   CLONE_UNTRACED,
					   1UL << 32,
					   (1UL << 32) + 1 };
	unsigned stops = 0;

	(void)state;
	trace_set_up("none", AGENT | PROBES | SHARED_OUTPUT);
	for (int number = 0; number < SYSCALL_LIMIT; number++) {
		for (size_t i = 0; i < ARRAY_LENGTH(values) * SYSCALL_ARGUMENTS; i++) {
			uint64_t args[SYSCALL_ARGUMENTS] = { 0, 1 };

			args[i % SYSCALL_ARGUMENTS] = values[i / SYSCALL_ARGUMENTS];
			/* A range of no length touches nothing, so the agent lets it by. */
			if (!args[1] || agent_stands_in(number) || !filter_stops(number, args))
				continue;
			stops++;
			if (!agent_stops(number, args))
				fail_msg("the agent makes %s", syscall_name(ABI_NATIVE, number));
		}
	}
	assert_true(stops > 1000);
	assert_false(ALLOWS("clone", SIGCHLD) || ALLOWS("execve", 0) ||
		     ALLOWS("restart_syscall", 0));
	assert_true(ALLOWS("getpid", 0) && ALLOWS("close", 1) && ALLOWS("socket", AF_INET));
}

static void test_both_know_the_same_trap_signals(void **state)
{
	(void)state;
	trace_set_up("none", AGENT);
	for (int signal = 0; signal < NSIG; signal++)
		assert_int_equal(STOPS("rt_sigaction", signal, 1),
				 !ALLOWS("rt_sigaction", signal, 1));
	assert_true(ALLOWS("rt_sigaction", SIGTRAP, 0, 1));
}

static void test_the_agent_leaves_guarded_memory_to_a_stop(void **state)
{
	(void)state;
	trace_set_up("none", AGENT);
	tables.guard =
		(struct guard){ .heap_limit = 500, .count = 1, .ranges = { { 1000, 2000 } } };
	assert_true(ALLOWS("munmap", 2000, 10) && ALLOWS("mmap", 0, 5000) && ALLOWS("brk", 499));
	assert_true(ALLOWS("mremap", 2000, 10, 20, MREMAP_MAYMOVE));
	assert_false(ALLOWS("munmap", 1999, 10) || ALLOWS("mprotect", 990, 11) ||
		     ALLOWS("brk", 500));
	assert_false(ALLOWS("mmap", 0, 5000, 0, MAP_FIXED));
	assert_true(
		agent_stops(number_of("mmap"), (uint64_t[SYSCALL_ARGUMENTS]){ 0, 1, PROT_EXEC }));
	assert_false(ALLOWS("mremap", 2000, 10, 20, MREMAP_MAYMOVE | MREMAP_FIXED));
	tables.guard.is_limited = true;
	assert_false(ALLOWS("mmap", 0, 1) || ALLOWS("mprotect", 2000, 10) || ALLOWS("brk", 1));
	assert_true(ALLOWS("munmap", 2000, 10));
}

static void test_a_class_holds_for_one_descriptor(void **state)
{
	(void)state;
	trace_set_up("sendto", AGENT | SHARED_OUTPUT);
	tables.classes.of[3] = DESCRIPTOR_PLAIN;
	tables.classes.of[1000] = DESCRIPTOR_QUIET;
	assert_true(ALLOWS("sendto", 3) && ALLOWS("write", 1000) && ALLOWS("recvfrom", 4));
	assert_false(ALLOWS("write", 3) || ALLOWS("sendto", 1000) || ALLOWS("sendto", 3 + 64));
	assert_false(ALLOWS("sendto", 3 + CLASSED_DESCRIPTORS));
	tables.classes.is_void = true;
	assert_false(ALLOWS("sendto", 3));
	tables.classes.is_void = false;
	mode &= ~MODE_CLASSES;
	assert_false(ALLOWS("sendto", 3));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_plain_trace_stops_for_little),
		cmocka_unit_test(test_probes_need_memory_and_trap_signals),
		cmocka_unit_test(test_closes_stop_only_where_a_class_matters),
		cmocka_unit_test(test_the_filter_lets_the_agent_by),
		cmocka_unit_test(test_the_agent_stops_where_the_filter_would),
		cmocka_unit_test(test_both_know_the_same_trap_signals),
		cmocka_unit_test(test_the_agent_leaves_guarded_memory_to_a_stop),
		cmocka_unit_test(test_a_class_holds_for_one_descriptor),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
