// about: makes calls of every layer from stacks of every shape, often enough to be hot
// build: for n in 1 2; do $CC -g -O2 -DPLUGIN=$n -shared -fPIC -o plugin$n.so $SRC || exit; done; $CC -D_GNU_SOURCE -g -O2 -fno-builtin -pthread -idirafter /usr/include/x86_64-linux-gnu $FLAGS -o $OUT $SRC -Wl,-rpath,'$ORIGIN'
#ifdef PLUGIN
/* Both plugins have the same instructions at the same addresses, but for the size of the frame. */
#if PLUGIN == 1
#define INNER in_first
#else
#define INNER in_second
#endif

__attribute__((noinline)) static long INNER(long (*call)(long), long number)
{
	volatile char room[PLUGIN * 32];

	room[0] = 0;
	return call(number) + room[0];
}

long plugin_call(long (*call)(long), long number)
{
	return INNER(call, number) + 1;
}
#else
#include <alloca.h>
#include <dlfcn.h>
#include <signal.h>
#include <sys/sdt.h>
#include <ucontext.h>

#include "scenes.h"

enum { LAPS = 200, STACK_SIZE = 1 << 20 };

static volatile long sink;

MARKER static long all_layers(long number)
{
	DTRACE_PROBE1(hot, lap, number);
	sink = strtol("1", NULL, 10);
	return beat(number) + sink;
}

static void laps(void)
{
	for (long lap = 0; lap < LAPS; lap++)
		sink = all_layers(lap);
}

static long descend(long path);

MARKER static long by_large_frame(long path)
{
	volatile char room[40000];

	room[0] = 0;
	return descend(path) + room[0];
}

MARKER static long by_alloca(long path)
{
	volatile char *room = alloca(path + 1);

	room[0] = 0;
	return descend(path) + room[0];
}

/* gcc finds the caller of such a frame by expressions. */
MARKER static long by_realigned_frame(long path)
{
	_Alignas(64) volatile char aligned[64];
	volatile char *room = alloca(path + 1);

	room[0] = aligned[0] = 0;
	return descend(path) + room[0] + aligned[0];
}

/* Each digit of `path` chooses a caller, so no two laps have the same stack. */
MARKER static long descend(long path)
{
	static long (*const ways[])(long) = { by_large_frame, by_alloca, by_realigned_frame };

	return (path ? ways[path % 3](path / 3) : all_layers(0)) + sink;
}

static void shapes(void)
{
	for (long lap = 0; lap < LAPS; lap++)
		sink = descend(lap);
}

MARKER static long recurse(long depth)
{
	return (depth ? recurse(depth - 1) : all_layers(0)) + sink;
}

/* It goes past the most frames that are shown. */
static void depths(void)
{
	for (long lap = 0; lap < LAPS; lap++)
		sink = recurse(lap < LAPS - 30 ? lap % 8 : lap + 70);
}

static void on_signal(UNUSED int signal)
{
	laps();
}

/* The handler's stack lies above the interrupted frames, within the thread's own. */
static void handler(void)
{
	char room[STACK_SIZE];
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_ONSTACK };

	CHECK(sigaltstack(&(stack_t){ .ss_sp = room, .ss_size = sizeof room }, NULL) == 0);
	CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0);
}

static void coroutine(void)
{
	sink = descend(sink);
}

/* One piece of memory serves as a stack again and again, and never ends at the same place. */
static void coroutines(void)
{
	static char room[STACK_SIZE];
	static ucontext_t home, away;

	for (volatile long lap = 0; lap < LAPS; lap++) {
		CHECK(getcontext(&away) == 0);
		away.uc_stack = (stack_t){ .ss_sp = room, .ss_size = STACK_SIZE / 2 + lap * 1024 };
		away.uc_link = &home;
		makecontext(&away, coroutine, 0);
		sink = lap;
		CHECK(swapcontext(&home, &away) == 0);
	}
}

static void *thread_run(UNUSED void *argument)
{
	shapes();
	return NULL;
}

static void threads(void)
{
	pthread_t others[] = { thread_start(thread_run, NULL), thread_start(thread_run, NULL) };

	laps();
	thread_join(others[0]);
	thread_join(others[1]);
}

/* The last records of each process are read when it has gone on to other code. */
static void family(void)
{
	laps();

	pid_t child = fork();

	if (child == 0) {
		shapes();
		execl("/proc/self/exe", "hot-stacks", "laps", NULL);
	}
	child_join(child);
}

static void plugins(void)
{
	for (long round = 0; round < 4; round++) {
		void *plugin = dlopen(round % 2 ? "plugin2.so" : "plugin1.so", RTLD_NOW);

		CHECK(plugin);

		long (*call)(long (*)(long), long) = dlsym(plugin, "plugin_call");

		for (long lap = 0; lap < LAPS; lap++)
			sink = call(all_layers, lap);
		CHECK(dlclose(plugin) == 0);
	}
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "laps", laps },       { "shapes", shapes },         { "depths", depths },
		{ "handler", handler }, { "coroutines", coroutines }, { "threads", threads },
		{ "family", family },   { "plugins", plugins },       { 0 },
	};

	return scenes_play(scenes, argc, argv);
}
#endif
