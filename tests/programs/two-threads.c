// about: a small program with a thread and a child, to be debugged or sanitized
// build: cc $FLAGS -g -pthread -o $OUT $SRC
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROUNDS = 200, BLOCK_SIZE = 300000 };

static void *work(void *unused)
{
	for (int round = 0; round < ROUNDS; round++) {
		free(malloc(BLOCK_SIZE));
		getppid();
	}
	return unused;
}

static void report(int status)
{
	printf("%d done\n", status);
}

int main(void)
{
	pthread_t thread;
	int status;

	pthread_create(&thread, NULL, work, NULL);
	work(NULL);
	pthread_join(thread, NULL);
	if (fork() == 0)
		_exit(work(NULL) ? 1 : 2);
	wait(&status);
	report(WEXITSTATUS(status));
}
