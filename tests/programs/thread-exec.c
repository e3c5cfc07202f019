// about: a thread runs exec while others make calls; argv[1] counts the execs that are left
// build: cc -O2 -pthread -o $OUT $SRC
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char *self, *leader_exits;
static long execs_left;

static void *work(void *unused)
{
	while (access("/", F_OK) == 0)
		continue;
	return unused;
}

static void *replace(void *unused)
{
	char next[32];

	snprintf(next, sizeof next, "%ld", execs_left - 1);
	execl(self, self, next, leader_exits, NULL);
	exit(1);
	return unused;
}

static void *rest(void *unused)
{
	pause();
	return unused;
}

/* With a second argument, the leader has exited by the time of the exec. */
int main(int argc, char **argv)
{
	pthread_t thread;

	self = argv[0];
	leader_exits = argc > 2 ? argv[2] : NULL;
	execs_left = strtol(argv[1], NULL, 10);
	if (execs_left == 0)
		return 7;
	for (int i = 0; execs_left > 1 && i < 8; i++)
		pthread_create(&thread, NULL, rest, NULL);
	pthread_create(&thread, NULL, replace, NULL);
	if (leader_exits)
		pthread_exit(NULL);
	work(NULL);
}
