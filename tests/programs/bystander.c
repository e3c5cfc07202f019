// about: makes checked calls of every layer without pause; for each line of stdin, starts a thread that makes some new ones
// build: cc -D_GNU_SOURCE -g -O2 -fno-builtin -pthread -o $OUT $SRC
#include <netinet/in.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "check.h"

enum { LAPS = 50, WARM_LAPS = 2000, PAUSE_US = 500 };

static atomic_bool finished;
static atomic_long laps;

MARKER long bystander_lap(long lap)
{
	CHECK(lseek(-1, lap, SEEK_SET) == -1);
	return lap + strtol("7", NULL, 10);
}

MARKER void *bystander_news(void *unused)
{
	const struct sockaddr_in address = { .sin_family = AF_INET };

	CHECK(bind(-1, (const struct sockaddr *)&address, sizeof address) == -1);
	CHECK(access("absent", F_OK) == -1);
	return unused;
}

static void *keep_calling(void *unused)
{
	for (; !finished; laps++) {
		CHECK(bystander_lap(laps) == laps + 7);
		if (laps % LAPS == 0)
			usleep(PAUSE_US);
	}
	return unused;
}

static void await_laps(void)
{
	for (long goal = laps + WARM_LAPS; laps < goal;)
		usleep(PAUSE_US);
}

int main(void)
{
	pthread_t caller, newcomer;

	CHECK(pthread_create(&caller, NULL, keep_calling, NULL) == 0);
	await_laps();
	SAY("ready %d", getpid());
	while (await_test()) {
		CHECK(pthread_create(&newcomer, NULL, bystander_news, NULL) == 0);
		CHECK(pthread_join(newcomer, NULL) == 0);
	}
	await_laps();
	finished = true;
	CHECK(pthread_join(caller, NULL) == 0);
	SAY("unharmed");
	return 0;
}
