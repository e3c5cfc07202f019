// about: checks each of its own calls until its stdin is closed, and then makes calls that are new
// build: cc -D_GNU_SOURCE -g -O2 -fno-builtin -pthread $FLAGS -o $OUT $SRC
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#ifdef __x86_64__
#include <asm/prctl.h>
#endif

#include "scenes.h"

enum { TICK_US = 2000, NAP_MS = 30, WORKERS = 2 };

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
	CHECK(poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, NAP_MS) >= 0);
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

static void handle(int signal, void (*handler)(int))
{
	CHECK(sigaction(signal,
			&(struct sigaction){ .sa_handler = handler, .sa_flags = SA_RESTART },
			NULL) == 0);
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
	handle(SIGALRM, tick);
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
	handle(SIGTRAP, unexpected);
	handle(SIGSYS, unexpected);
	hot();
}

/* strata stops at this call, whatever it traces. */
static void set_action(void)
{
	CHECK(signal(SIGILL, SIG_IGN) != SIG_ERR);
}

static void declined(void)
{
	laps(set_action);
}

/* Its parent ends, so that Ctrl-C is for strata. */
static void as_daemon(void)
{
	pid_t child = fork();

	CHECK(child >= 0);
	if (child)
		exit(0);
	CHECK(setsid() > 0);
	SAY("daemon %d", getpid());
	threads();
#ifdef __x86_64__
	unsigned long base = 1;

	CHECK(syscall(SYS_arch_prctl, ARCH_GET_GS, &base) == 0 && base == 0);
#endif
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
		{ "hot", hot },           { "blocked", blocked },  { "sleepy", sleepy },
		{ "threads", threads },   { "timer", timer },      { "handlers", handlers },
		{ "declined", declined }, { "daemon", as_daemon }, { NULL, NULL },
	};

	SAY("ready %d", getpid());
	scenes_play(scenes, argc, argv);
	thread_join(thread_start(for_the_first_time, NULL));
	SAY("unharmed");
	return 0;
}
