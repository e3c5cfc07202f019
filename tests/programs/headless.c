// about: its main thread exits, and another goes on until it has read a byte
// build: $CC -O1 -g -pthread -o $OUT $SRC
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((noinline)) int answer(int byte)
{
	return byte - 'a';
}

static void *worker(void *unused)
{
	char byte;

	if (read(0, &byte, 1) == 1)
		_exit(answer(byte));
	return unused;
}

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, worker, NULL);
	pthread_exit(NULL);
}
