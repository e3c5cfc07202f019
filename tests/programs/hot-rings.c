// about: floods its ring, dies with calls still in it, or scribbles on it
// build: cc -D_GNU_SOURCE -g -O2 -pthread -I$(dirname $SRC)/../../include -o $OUT $SRC
#include <signal.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "../../include/ring.h"
#include "../../src/capture/agent/x86/layout.h"
#include "machine.h"
#include "scenes.h"

static void flood(void)
{
	beats(scene_number);
	SAY("flooded %d", getpid());
	await_test();
}

static void *beat_and_wait(void *barrier)
{
	beats(HOT);
	pthread_barrier_wait(barrier);
	pause();
	return NULL;
}

static void beat_in_two_threads(void)
{
	static pthread_barrier_t done;

	CHECK(setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 }) == 0);
	pthread_barrier_init(&done, NULL, 2);
	thread_start(beat_and_wait, &done);
	beats(HOT);
	pthread_barrier_wait(&done);
}

static void crash(void)
{
	beat_in_two_threads();
	__asm__(BY_MACHINE("ud2", "udf #0"));
}

/* The call that kills is hot as well, so no stop comes between the last beat and the end. */
static void kill_self(void)
{
	pid_t self = getpid();

	for (int lap = 0; lap < HOT; lap++)
		CHECK(kill(self, 0) == 0);
	beat_in_two_threads();
	kill(self, SIGKILL);
}

static void exec_at_once(void)
{
	beat_in_two_threads();
	execl("/bin/true", "true", NULL);
}

static void *beat_and_stop(void *barrier)
{
	beats(HOT);
	pthread_barrier_wait(barrier);
	for (;;) {
		beats(1);
		prctl(PR_GET_DUMPABLE);
	}
	return NULL;
}

/* The end is likely to find the tracer busy with some thread's stop. */
static void exit_amid_stops(void)
{
	enum { THREADS = 4 };
	static pthread_barrier_t busy;

	pthread_barrier_init(&busy, NULL, THREADS + 1);
	for (int i = 0; i < THREADS; i++)
		thread_start(beat_and_stop, &busy);
	pthread_barrier_wait(&busy);
	usleep(2000);
}

static uint64_t garbage(void)
{
	uint64_t word = (uint64_t)mrand48() << 32 ^ mrand48();

	return word >> lrand48() % 64;
}

static uint64_t *own_head(void)
{
	struct thread_state *thread_state;

#ifdef __x86_64__
	__asm__("mov %%gs:(%1), %0" : "=r"(thread_state) : "r"(GS_BASE_ORIGIN + THREAD_SELF));
#else
	thread_state = (struct thread_state *)AGENT_THREADS;
#endif
	return &thread_state->progress.commit;
}

/* Spoils a few words of the newest records, or many, or the head itself. */
static void scribble(void)
{
	uint64_t *ring = (uint64_t *)AGENT_RINGS;

	srand48(scene_number);
	beats(HOT);
	for (int round = 0; round < 200; round++) {
		beats(50);

		uint64_t *head = own_head(), words = *head % RING_SIZE / sizeof *ring;

		for (long left = 1L << lrand48() % 8; left > 0 && words > 0; left--)
			ring[words - 1 - lrand48() % (words < 400 ? words : 400)] = garbage();
		if (round % 20 == 19)
			*head += garbage();
		if (round % 4 == 3)
			CHECK(raise(SIGURG) == 0); /* A stop, at which the tracer reads it all. */
	}
	mark("survived");
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "flood", flood },
		{ "exit-amid-stops", exit_amid_stops },
		{ "crash", crash },
		{ "kill", kill_self },
		{ "exec", exec_at_once },
		{ "scribble", scribble },
		{ 0 },
	};

	return scenes_play(scenes, argc, argv);
}
