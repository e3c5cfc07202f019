// about: a thread that names itself inside its one call, and one that takes a name for each job
// build: cc -g -O1 -pthread -o $OUT $SRC
#define _GNU_SOURCE
#include <pthread.h>
#include <unistd.h>

static void *work(void *unused)
{
	getppid();
	pthread_setname_np(pthread_self(), "sleeper");
	usleep(20000);
	return unused;
}

static void *serve(void *unused)
{
	pthread_setname_np(pthread_self(), "first");
	usleep(10000);
	pthread_setname_np(pthread_self(), "second");
	usleep(30000);
	return unused;
}

int main(void)
{
	pthread_t worker, server;

	return pthread_create(&worker, NULL, work, NULL) ||
	       pthread_create(&server, NULL, serve, NULL) || pthread_join(worker, NULL) ||
	       pthread_join(server, NULL);
}
