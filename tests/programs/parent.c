// about: gets hot, and then makes children in every way, or gives up its privileges
// build: cc -D_GNU_SOURCE -g -O2 -pthread -o $OUT $SRC
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>

#include "scenes.h"

enum { BY_FORK, BY_VFORK, BY_SPAWN, BY_SHARING, BY_SPAWN_IN_THREAD };
enum { NOBODY = 65534, STACK_SIZE = 256 << 10, SPAWNS = 20 };

static char **command;

/* The first exec fails, as in a search of PATH. */
static int run_command(UNUSED void *unused)
{
	beats(3);
	execv("/nonexistent", command);
	beats(3);
	execv(command[0], command);
	_exit(98);
}

static int be_traced(UNUSED void *unused)
{
	beats(3);
	CHECK(ptrace(PTRACE_TRACEME, 0, 0L, 0L) == 0);
	_exit(0);
}

static void *spawn(UNUSED void *unused)
{
	pid_t child;

	CHECK(posix_spawn(&child, command[0], NULL, NULL, command, environ) == 0);
	child_join(child);
	return NULL;
}

static void have_child(int (*run)(void *))
{
	static _Alignas(16) char stack[STACK_SIZE];
	static const int flags[] = { [BY_VFORK] = CLONE_VM | CLONE_VFORK, [BY_SHARING] = CLONE_VM };

	beats(HOT);
	if (scene_number == BY_SPAWN)
		spawn(NULL);
	else if (scene_number == BY_SPAWN_IN_THREAD)
		thread_join(thread_start(spawn, NULL));
	else
		child_join(clone(run, stack + sizeof stack, flags[scene_number] | SIGCHLD, NULL));
	beats(HOT);
}

static void exec_in_child(void)
{
	have_child(run_command);
}

static void trace_child(void)
{
	have_child(be_traced);
}

static volatile bool has_spawned;

static void *spawn_many(UNUSED void *unused)
{
	for (int i = 0; i < SPAWNS; i++)
		spawn(NULL);
	has_spawned = true;
	return NULL;
}

static void beat_beside_spawns(void)
{
	long count = 0;

	beats(HOT);

	pthread_t thread = thread_start(spawn_many, NULL);

	while (!has_spawned)
		count = beat(count);
	thread_join(thread);
	SAY("beats %ld", HOT + count);
}

static void *spawn_on_fifo(UNUSED void *unused)
{
	posix_spawn_file_actions_t actions;
	pid_t child;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, 3, "born", O_WRONLY | O_CREAT, 0600);
	posix_spawn_file_actions_addopen(&actions, 0, "fifo", O_RDONLY, 0);
	CHECK(posix_spawn(&child, command[0], &actions, NULL, command, environ) == 0);
	child_join(child);
	return NULL;
}

/* The child can't reach its exec until the main thread has gone on. */
static void child_needs_main_thread(void)
{
	CHECK(mkfifo("fifo", 0600) == 0);
	beats(HOT);

	pthread_t thread = thread_start(spawn_on_fifo, NULL);

	while (access("born", F_OK) != 0)
		usleep(1000);
	CHECK(open("fifo", O_WRONLY) >= 0);
	thread_join(thread);
}

static void *beat_in_thread(UNUSED void *unused)
{
	beats(HOT);
	return NULL;
}

static void close_memory(void)
{
	beats(HOT);
	if (scene_number == 0)
		CHECK(setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
	else if (scene_number == 1)
		CHECK(prctl(PR_SET_DUMPABLE, 0L) == 0);
	else
		CHECK(setresuid(-1, getuid(), -1) == 0);
	beats(HOT);

	pid_t child = fork();

	if (child == 0) {
		beats(HOT);
		_exit(0);
	}
	child_join(child);
	thread_join(thread_start(beat_in_thread, NULL));
}

static void beat_when_told(void)
{
	SAY("ready");
	await_test();
	exec_in_child();
	SAY("done");
	await_test();
	beats(HOT);
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "exec-in-child", exec_in_child },
		{ "trace-child", trace_child },
		{ "beat-beside-spawns", beat_beside_spawns },
		{ "child-needs-main-thread", child_needs_main_thread },
		{ "close-memory", close_memory },
		{ "beat-when-told", beat_when_told },
		{ 0 },
	};

	command = argv + 3;
	return scenes_play(scenes, argc, argv);
}
