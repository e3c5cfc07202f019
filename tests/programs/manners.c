// build: $CC -O1 -g -pthread $FLAGS $SRC -o $OUT
/* Small scenes, named by the first argument, that test_like_strace.py shows to both tracers. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static void *become_another(void *path)
{
	execl(path, "again", "none", NULL);
	abort();
}

static void leave_pending(int signal, char **command)
{
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, signal);
	sigprocmask(SIG_BLOCK, &only, NULL);
	kill(getpid(), signal);
	execv(command[0], command);
	abort();
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";
	char root[] = "/";
	pthread_t thread;

	if (strcmp(scene, "pending") == 0)
		leave_pending((int)strtol(argv[2], NULL, 10), argv + 3);
	if (strcmp(scene, "exec") == 0) {
		pthread_create(&thread, NULL, become_another, argv[0]);
		pthread_join(thread, NULL);
	}
	if (strcmp(scene, "unknown") == 0) {
		static const long numbers[] = { 415, 500, 600, 9999, -1 };

		for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
			syscall(numbers[i], 1L, 2L, 3L, 4L, 5L, 6L);
	}
	if (strcmp(scene, "results") == 0) {
		syscall(SYS_dup, 0);
		syscall(SYS_getpid);
		syscall(SYS_getuid);
		umask(0);
	}
	if (strcmp(scene, "null") == 0)
		syscall(SYS_chdir, NULL);
	syscall(SYS_chdir, root);
	if (strcmp(scene, "killed") == 0)
		raise(SIGTERM);
	return 3;
}
