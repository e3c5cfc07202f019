// build: $CC $FLAGS -D_GNU_SOURCE -g -O1 -pthread -o $OUT $SRC
/* The main thread holds a mutex, and joins a thread that wants it. */
#include <linux/futex.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "scenes.h"

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;

static void *want(void *unused)
{
	pthread_mutex_lock(&held);
	return unused;
}

static pthread_t rival_start(void)
{
	pthread_mutex_lock(&held);

	pthread_t rival = thread_start(want, NULL);

	SAY("ready");
	return rival;
}

static void by_libc(void)
{
	thread_join(rival_start());
}

/* As glibc 2.43 does: on a word of the thread's descriptor that does not hold its id. */
static void by_state(void)
{
	const uint32_t *word = (const uint32_t *)rival_start();

	for (;;)
		syscall(SYS_futex, word, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, *word, NULL,
			NULL, FUTEX_BITSET_MATCH_ANY);
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = { { "libc", by_libc }, { "state", by_state }, { 0 } };

	return scenes_play(scenes, argc, argv);
}
