// about: kills children just as a second thread of theirs has taken the leader's id in an exec
// build: cc -D_GNU_SOURCE -g -O2 -pthread -o $OUT $SRC
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#include "check.h"

enum { CHILDREN = 30 };

static void *replace(void *unused)
{
	execl("/bin/sleep", "sleep", "60", (char *)NULL);
	return unused;
}

/* The exec closes the pipe after it has swapped the ids, and before it stops for a tracer. */
static void kill_one(void)
{
	int ends[2], status;
	pthread_t thread;
	char byte;

	CHECK(pipe2(ends, O_CLOEXEC) == 0);

	pid_t child = fork();

	if (child == 0) {
		CHECK(pthread_create(&thread, NULL, replace, NULL) == 0);
		pthread_join(thread, NULL);
		_exit(1);
	}
	close(ends[1]);
	CHECK(read(ends[0], &byte, 1) == 0 && kill(child, SIGKILL) == 0);
	CHECK(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGKILL);
	close(ends[0]);
}

int main(void)
{
	for (int i = 0; i < CHILDREN; i++)
		kill_one();
	return 0;
}
