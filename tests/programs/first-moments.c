// build: $CC -O2 -g -D_GNU_SOURCE $FLAGS -o $OUT $SRC
/*
 * usage: first-moments SCENE [ARGUMENT...]
 * Short scenes, which are over before a call could become hot. Each checks its own results.
 */
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "check.h"

enum { LAPS = 50, TINY_STACK = 64 << 10, TRAMPOLINE_SIZE = 8 };

static const int trap_signals[] = { SIGSEGV, SIGTRAP, SIGSYS };
static volatile sig_atomic_t caught;
static const void *volatile trampoline;

MARKER long beat(long number)
{
	CHECK(lseek(-1, number, SEEK_SET) == -1);
	return number + 1;
}

/* A breakpoint, a call from a site that is not patched, and a fault in the agent. */
static void meet_traps(void)
{
	for (long lap = 0; lap < LAPS; lap++) {
		CHECK(beat(lap) == lap + 1);
		CHECK(syscall(SYS_getpgid, 0) > 0);
		CHECK(access((const char *)1, F_OK) == -1 && errno == EFAULT);
	}
}

static void block(int signal)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, signal);
	CHECK(sigprocmask(SIG_BLOCK, &set, NULL) == 0);
}

static bool is_blocked(int signal)
{
	sigset_t set;

	CHECK(sigprocmask(SIG_BLOCK, NULL, &set) == 0);
	return sigismember(&set, signal);
}

static struct sigaction action_of(int signal)
{
	struct sigaction action;

	CHECK(sigaction(signal, NULL, &action) == 0);
	return action;
}

MARKER void on_signal(int signal)
{
	caught = signal;
	trampoline = __builtin_return_address(0);
}

/* The first action makes sure that the site is patched, so the second comes to the agent. */
static void keep_action(int signal)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
	sigset_t none;

	sigaddset(&action.sa_mask, SIGUSR2);
	CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && sigaction(signal, &action, NULL) == 0);
	block(signal);
	meet_traps();
	action = action_of(signal);
	CHECK(action.sa_handler == on_signal && (action.sa_flags & SA_RESTART));
	CHECK(sigismember(&action.sa_mask, SIGUSR2) && is_blocked(signal));
	CHECK(raise(signal) == 0 && !caught);
	sigemptyset(&none);
	CHECK(sigprocmask(SIG_SETMASK, &none, NULL) == 0 && caught == signal);
}

static void launch(const char *how, char **command)
{
	for (size_t i = 0; i < sizeof trap_signals / sizeof *trap_signals; i++)
		if (is(how, "blocked"))
			block(trap_signals[i]);
		else if (is(how, "ignored"))
			CHECK(signal(trap_signals[i], SIG_IGN) != SIG_ERR);
	if (is(how, "tiny-stack"))
		CHECK(setrlimit(RLIMIT_STACK, &(struct rlimit){ TINY_STACK, TINY_STACK }) == 0);
	execv(command[0], command);
	err(99, "%s", command[0]);
}

static void check_launch(const char *how)
{
	struct rlimit stack;

	meet_traps();
	for (size_t i = 0; i < sizeof trap_signals / sizeof *trap_signals; i++) {
		CHECK(is_blocked(trap_signals[i]) == is(how, "blocked"));
		CHECK(action_of(trap_signals[i]).sa_handler ==
		      (is(how, "ignored") ? SIG_IGN : SIG_DFL));
	}
	CHECK(getrlimit(RLIMIT_STACK, &stack) == 0);
	CHECK((stack.rlim_cur == TINY_STACK) == is(how, "tiny-stack"));
	SAY("%p", (void *)beat);
}

/* Unwinders and debuggers know a signal's frame by the bytes at which the handler returns. */
static void show_trampoline(void)
{
	CHECK(sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL) == 0);
	for (long lap = 0; lap < LAPS; lap++) {
		CHECK(raise(SIGUSR1) == 0);
		for (size_t i = 0; i < TRAMPOLINE_SIZE; i++)
			printf("%02x", ((const unsigned char *)trampoline)[i]);
		putchar('\n');
	}
}

static void reap(pid_t child)
{
	int status;

	CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

/* Each way searches PATH, and so makes an execve that fails before the one that works. */
static void start_each_way(char **command)
{
	pid_t child = fork();

	if (child == 0)
		_exit(execvp(command[0], command));
	reap(child);
	child = vfork(); /* NOLINT(*.vfork) */
	if (child == 0)
		_exit(execvp(command[0], command));
	reap(child);
	CHECK(posix_spawnp(&child, command[0], NULL, NULL, command, environ) == 0);
	reap(child);
}

/* The child's records are in the memory of a parent that is gone by the time of the exec. */
static void exec_as_orphan(char **command)
{
	pid_t parent = getpid();

	start_each_way((char *[]){ "true", NULL });
	if (vfork() == 0) {            /* NOLINT(*.vfork) */
		kill(parent, SIGKILL); /* NOLINT(*.Vfork) */
		while (getppid() == parent)
			usleep(1000);
		_exit(execv(command[0], command));
	}
}

int main(int argc, char **argv)
{
	CHECK(argc >= 2);
	if (is(argv[1], "action"))
		keep_action((int)strtol(argv[2], NULL, 10));
	else if (is(argv[1], "launch"))
		launch(argv[2], argv + 3);
	else if (is(argv[1], "launched"))
		check_launch(argv[2]);
	else if (is(argv[1], "trampoline"))
		show_trampoline();
	else if (is(argv[1], "start"))
		start_each_way(argv + 2);
	else if (is(argv[1], "orphan"))
		exec_as_orphan(argv + 2);
	else
		return 2;
	return 0;
}
