// build: $CC -O1 -g -pthread -o $OUT $SRC
/* Calls whose true durations are known, among things that keep a tracer busy. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define TRACED __attribute__((noipa))

enum { FLOOD = 5000 };

static ucontext_t outside, inside;

TRACED void nap(int milliseconds)
{
	usleep(milliseconds * 1000);
}

TRACED long store(int fd)
{
	return write(fd, "x", 1) + 1;
}

/* Its trace is more than a pipe holds. */
TRACED void flood(void)
{
	int fd = open("/dev/null", O_WRONLY);

	for (int i = 0; i < FLOOD; i++)
		store(fd);
}

TRACED void coroutine(void)
{
	flood();
	swapcontext(&inside, &outside);
}

TRACED void resume(void)
{
	swapcontext(&outside, &inside);
}

static void flood_in_coroutine(void)
{
	static char stack[1 << 16];

	getcontext(&inside);
	inside.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof stack };
	inside.uc_link = &outside;
	makecontext(&inside, coroutine, 0);
	resume();
	resume();
}

static void *flood_in_thread(void *unused)
{
	usleep(20000);
	flood();
	return unused;
}

static void print_wall_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	printf("%lld%09ld\n", (long long)now.tv_sec, now.tv_nsec);
}

/* See fake-suspend.c. */
static void nap_around_suspend(void)
{
	for (int i = 0; i < 5; i++)
		nap(10);
	close(creat("suspend", 0600));
	usleep(600000);
	for (int i = 0; i < 20; i++)
		nap(10);
	print_wall_time();
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	pthread_t thread;
	char text[32];

	if (!strcmp(mode, "first"))
		return snprintf(text, sizeof text, "%d", argc) != 1;
	if (!strcmp(mode, "flood"))
		flood();
	if (!strcmp(mode, "coroutine"))
		flood_in_coroutine();
	if (!strcmp(mode, "suspend"))
		nap_around_suspend();
	if (!strcmp(mode, "thread")) {
		pthread_create(&thread, NULL, flood_in_thread, NULL);
		nap(500);
		pthread_join(thread, NULL);
	}
	for (int i = 0; !strcmp(mode, "naps") && i < 10; i++)
		nap(10);
	return 0;
}
