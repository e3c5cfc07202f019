// about: does each thing that argv names, over and over, in threads of its own and amid hot calls
// build: cc $FLAGS -D_GNU_SOURCE -O1 -pthread -o $OUT $SRC
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROUNDS = 20, CALLS = 20, THREADS_MAX = 16, CHILD_STATUS = 7 };

static atomic_int unfinished;

static void require(int condition, const char *what, int value)
{
	if (condition)
		return;
	dprintf(1, "%s failed: %#x\n", what, value);
	_exit(1);
}

static void make_calls(void)
{
	for (int i = 0; i < CALLS; i++) {
		require(getppid() > 0, "getppid", 0);
		require(close(-1) == -1, "close", 0);
	}
}

static void await(pid_t child, int expected, const char *what)
{
	int status = -1;

	waitpid(child, &status, 0);
	require(status == W_EXITCODE(expected, 0), what, status);
}

static void do_fork(void)
{
	pid_t child = fork();

	if (child == 0) {
		make_calls();
		_exit(CHILD_STATUS);
	}
	await(child, CHILD_STATUS, "fork");
}

static void do_spawn(void)
{
	pid_t child;

	posix_spawn(&child, "/bin/false", NULL, NULL, (char *[]){ "false", NULL }, environ);
	await(child, 1, "spawn");
}

/* The child closes the parent's memory too, as when Go starts a command as another user. */
static void do_close_by_vfork(void)
{
	// NOLINTBEGIN(clang-analyzer-*fork)
	pid_t child = vfork();

	if (child == 0)
		_exit(prctl(PR_SET_DUMPABLE, 0L) == 0 ? CHILD_STATUS : 1);
	// NOLINTEND(clang-analyzer-*fork)
	await(child, CHILD_STATUS, "vfork");
	do_fork();
}

/* This is how strace starts its command. */
static void do_seize(void)
{
	pid_t child = fork();

	if (child == 0)
		_exit(pause());

	long result = ptrace(PTRACE_SEIZE, child, 0L, 0L);

	kill(child, SIGKILL);
	require(result == 0, "ptrace", 0);
	waitpid(child, NULL, 0);
}

static void *run_briefly(void *unused)
{
	make_calls();
	return unused;
}

static void do_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, run_briefly, NULL);
	pthread_join(thread, NULL);
}

/* Asks for the whole address space, which is refused only after strata has made room. */
static void do_claim(void)
{
	void *lowest = (void *)(1 << 16);

	require(mmap(lowest, (1UL << 47) - (1 << 20), PROT_NONE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED,
		"mmap", 0);
}

static void do_unlimit_stack(void)
{
	require(setrlimit(RLIMIT_STACK, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY }) == 0,
		"setrlimit", 0);
	do_claim();
}

static void do_protect(void)
{
	size_t size = getpagesize();
	void *page = (void *)((uintptr_t)dlsym(RTLD_DEFAULT, "getppid") & -size);

	require(mprotect(page, size, PROT_READ | PROT_WRITE | PROT_EXEC) == 0, "mprotect", 0);
	require(mprotect(page, size, PROT_READ | PROT_EXEC) == 0, "mprotect", 1);
}

static void do_discard(void)
{
	size_t size = getpagesize();
	void *page = (void *)((uintptr_t)dlsym(RTLD_DEFAULT, "getppid") & -size);

	require(madvise(page, size, MADV_DONTNEED) == 0, "madvise", 0);
}

static void do_load(void)
{
	void *library = dlopen("libm.so.6", RTLD_NOW);

	require(library && dlclose(library) == 0, "dlopen", 0);
}

static void on_signal(int number)
{
	require(getppid() > 0, "handler", number);
}

static void do_signal(void)
{
	kill(getpid(), SIGUSR1);
	usleep(1000);
}

static const struct chore {
	const char *name;
	void (*run)(void);
} chores[] = {
	{ "calls", make_calls },   { "fork", do_fork },
	{ "spawn", do_spawn },     { "close-by-vfork", do_close_by_vfork },
	{ "thread", do_thread },   { "claim", do_claim },
	{ "protect", do_protect }, { "discard", do_discard },
	{ "seize", do_seize },     { "unlimit-stack", do_unlimit_stack },
	{ "load", do_load },       { "signal", do_signal },
};

/* Each goes on until all have had their rounds. */
static void *repeat(void *argument)
{
	const struct chore *chore = argument;

	for (int round = 1; unfinished; round++) {
		make_calls();
		chore->run();
		unfinished -= round == ROUNDS;
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS_MAX];
	int count = 0;

	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_RESTART },
		  NULL);
	unfinished = argc - 1;
	for (int i = 1; i < argc && i <= THREADS_MAX; i++)
		for (size_t j = 0; j < sizeof chores / sizeof *chores; j++)
			if (strcmp(argv[i], chores[j].name) == 0)
				pthread_create(&threads[count++], NULL, repeat, (void *)&chores[j]);
	require(count == argc - 1, "argv", count);
	while (count-- > 0)
		pthread_join(threads[count], NULL);
	puts("done");
}
