// about: crashes by a call through a bad pointer, in its main thread or in another
// build: $CC -O1 -g -pthread $FLAGS -o $OUT $SRC
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static void (*volatile callback)(void);

static __attribute__((noinline)) void *dispatch(void *result)
{
	callback();
	return result;
}

static void leave(int signal)
{
	_exit(signal);
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";
	pthread_t thread;

	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	if (strcmp(scene, "data") == 0)
		callback = (void (*)(void))(void *)argv;
	if (strcmp(scene, "handled") == 0)
		signal(SIGSEGV, leave);
	if (strcmp(scene, "thread") != 0)
		return !dispatch(argv);
	pthread_create(&thread, NULL, dispatch, NULL);
	return pthread_join(thread, NULL);
}
