// about: checks each of its own calls until its stdin is closed, and then makes calls that are new
// build: cc -D_GNU_SOURCE -g -O2 -fno-builtin -pthread -o $OUT $SRC
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "scenes.h"

enum { TICK_US = 2000, NAP_US = 30000, WORKERS = 2 };

static volatile sig_atomic_t ticks;

static bool is_over(void)
{
	return poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, 0) == 1;
}

MARKER long triple(long number)
{
	return 3 * number;
}

/* The file's offset tells of a system call that was skipped or made twice. */
MARKER void lap(int file, long number)
{
	char text[24];

	CHECK(lseek(file, 3, SEEK_CUR) == triple(number));
	CHECK(snprintf(text, sizeof text, "%ld", number) == (int)strlen(text));
	CHECK(strtol(text, NULL, 10) == number);
}

static void laps(void (*between)(void))
{
	int file = memfd_create("laps", MFD_CLOEXEC);

	for (long number = 1; !is_over(); number++) {
		lap(file, number);
		if (between)
			between();
	}
}

static void hot(void)
{
	laps(NULL);
}

static void await_end(void)
{
	CHECK(!await_test());
}

static void blocked(void)
{
	lap(memfd_create("laps", MFD_CLOEXEC), 1);
	await_end();
}

static void nap(void)
{
	CHECK(poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, NAP_US / 1000) >= 0);
}

static void sleepy(void)
{
	laps(nap);
}

static void *work(UNUSED void *unused)
{
	hot();
	return NULL;
}

static void threads(void)
{
	pthread_t workers[WORKERS];

	for (int i = 0; i < WORKERS; i++)
		workers[i] = thread_start(work, NULL);
	await_end();
	for (int i = 0; i < WORKERS; i++)
		thread_join(workers[i]);
}

/* Each tick asks for the next, so a lost signal is the last one. */
static void tick(UNUSED int signal)
{
	ticks++;
	CHECK(setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = TICK_US }, NULL) ==
	      0);
}

static void timer(void)
{
	CHECK(signal(SIGALRM, tick) != SIG_ERR);
	tick(0);
	hot();
	for (int last = ticks, naps = 0; ticks == last; naps++)
		CHECK(naps < 10000 && usleep(1000) <= 0);
	CHECK(signal(SIGALRM, SIG_IGN) != SIG_ERR);
}

static void unexpected(int signal)
{
	errx(99, "signal %d came", signal);
}

static void handlers(void)
{
	CHECK(signal(SIGTRAP, unexpected) != SIG_ERR && signal(SIGSYS, unexpected) != SIG_ERR);
	hot();
}

/* strata stops at this call, whatever it traces. */
static void set_action(void)
{
	CHECK(signal(SIGILL, SIG_DFL) == SIG_DFL);
}

static void declined(void)
{
	laps(set_action);
}

MARKER void *for_the_first_time(UNUSED void *unused)
{
	sigset_t mask;

	beats(HOT);
	CHECK(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 && sigisemptyset(&mask));
	CHECK(strspn("12a", "12") == 2);
	return NULL;
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "hot", hot },           { "blocked", blocked }, { "sleepy", sleepy },
		{ "threads", threads },   { "timer", timer },     { "handlers", handlers },
		{ "declined", declined }, { NULL, NULL },
	};

	SAY("ready %d", getpid());
	scenes_play(scenes, argc, argv);
	thread_join(thread_start(for_the_first_time, NULL));
	SAY("unharmed");
	return 0;
}
