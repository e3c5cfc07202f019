// about: uses files and coroutines for a while, and asks what its tracer still has of them
// build: cc -g -O2 -fno-builtin -DLIB -shared -fPIC -o libpassing.so $SRC && cc -D_GNU_SOURCE -g -O2 -pthread -o $OUT $SRC
#ifdef LIB
#include <unistd.h>

long visit(long number)
{
	return lseek(-1, number, SEEK_SET) + 1 + number;
}
#else
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "scenes.h"

enum { STACK_SIZE = 16 << 10, LIBRARY_SIZE_MAX = 256 << 10 };

static ucontext_t scheduler, *running;

/* Says so, and waits until the test has looked at the tracer. */
static void stand_by(void)
{
	char byte;

	printf("ready %d\n", getpid());
	fflush(stdout);
	CHECK(read(STDIN_FILENO, &byte, 1) >= 0);
}

/* Writes a copy of $LIBRARY, and loads, calls, unloads and deletes it. */
static void visit_copy(const char *path, long calls)
{
	static char bytes[LIBRARY_SIZE_MAX];
	int from = open(getenv("LIBRARY"), O_RDONLY), to = creat(path, 0700);
	ssize_t size = read(from, bytes, sizeof bytes);

	CHECK(size > 0 && write(to, bytes, size) == size && close(from) == 0 && close(to) == 0);

	void *library = dlopen(path, RTLD_NOW);

	CHECK(library);

	long (*visit)(long) = dlsym(library, "visit");

	for (long number = 0; number < calls; number++)
		CHECK(visit(number) == number);
	CHECK(dlclose(library) == 0 && unlink(path) == 0);
}

static void many_libraries(void)
{
	char path[64];

	beats(HOT);
	for (long i = 0; i < scene_number; i++) {
		snprintf(path, sizeof path, "./libpassing%ld.so", i);
		visit_copy(path, 1);
	}
	stand_by();
}

static void unload(void)
{
	visit_copy("./libunloaded.so", HOT);
	if (scene_number)
		CHECK(dlopen(getenv("LIBRARY"), RTLD_NOW));
	beats(1);
	stand_by();
}

static void work(void)
{
	beats(5 * HOT);
}

static void replace_self(void)
{
	work();
	CHECK(execl("/bin/sh", "sh", "-c", "echo ready $$; read line; :", NULL) == 0);
}

MARKER void nap(void)
{
	CHECK(swapcontext(running, &scheduler) == 0);
}

static void nap_forever(void)
{
	for (;;)
		nap();
}

MARKER void wake(ucontext_t *coroutine)
{
	running = coroutine;
	CHECK(swapcontext(&scheduler, coroutine) == 0);
}

/* Each has a stack at an address of its own, with its context at the bottom. */
static char *stacks_map(void)
{
	char *stacks = mmap(NULL, scene_number * STACK_SIZE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	CHECK(stacks != MAP_FAILED);
	return stacks;
}

static void coroutine_start(char *stack)
{
	ucontext_t *context = (ucontext_t *)stack;

	CHECK(getcontext(context) == 0);
	context->uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_SIZE };
	makecontext(context, nap_forever, 0);
	wake(context);
}

static void abandon(void)
{
	char *stacks = stacks_map();

	for (long i = 0; i < scene_number; i++) {
		coroutine_start(stacks + i * STACK_SIZE);
		madvise(stacks + i * STACK_SIZE, STACK_SIZE, MADV_DONTNEED);
	}
	stand_by();
}

static void take_turns(void)
{
	char *stacks = stacks_map();

	for (long i = 0; i < scene_number; i++)
		coroutine_start(stacks + i * STACK_SIZE);
	for (long i = 0; i < 2 * scene_number; i++)
		wake((ucontext_t *)(stacks + i % scene_number * STACK_SIZE));
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "many-libraries", many_libraries },
		{ "unload", unload },
		{ "work", work },
		{ "replace-self", replace_self },
		{ "abandon", abandon },
		{ "take-turns", take_turns },
		{ 0 },
	};

	return scenes_play(scenes, argc, argv);
}
#endif
