// about: writes to a child that signals it after each read, and counts the writes that are short
// build: cc -D_GNU_SOURCE -O2 -pthread -o $OUT $SRC
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "check.h"

enum { PERIOD = 251, SIZE = 2000 * PERIOD, WRITES = 100 };

static unsigned char data[SIZE + PERIOD];

static void handle(int signal)
{
	(void)signal;
}

/* This thread takes the signals that come while the writer is at a stop. */
static void *idle(void *unused)
{
	while (getppid())
		usleep(200);
	return unused;
}

static long read_all(int fd, bool is_handled)
{
	static unsigned char part[50000];
	long total = 0;

	for (long size, turn = 0; (size = read(fd, part, sizeof part)) > 0; total += size) {
		CHECK(memcmp(part, data + total % PERIOD, size) == 0);
		kill(getppid(), SIGWINCH);
		if (is_handled && ++turn % 5 == 0)
			kill(getppid(), SIGUSR1);
	}
	return total;
}

int main(int argc, char **argv)
{
	long total = 0, shorts = 0;
	pthread_t thread;
	int ends[2];

	CHECK(argc == 2 && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	CHECK(sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handle }, NULL) == 0);
	for (size_t i = 0; i < sizeof data; i++)
		data[i] = i % PERIOD;
	if (fork() == 0) {
		SAY("read %ld", read_all(ends[1], is(argv[1], "handled")));
		return 0;
	}
	close(ends[1]);
	CHECK(pthread_create(&thread, NULL, idle, NULL) == 0);
	for (int i = 0; i < WRITES; i++) {
		unsigned char *next = data + total % PERIOD;
		struct iovec halves[] = { { next, SIZE / 2 }, { next + SIZE / 2, SIZE / 2 } };
		long size = i % 2 ? write(ends[0], next, SIZE) : writev(ends[0], halves, 2);

		CHECK(size > 0 || errno == EINTR);
		shorts += size != SIZE;
		total += size > 0 ? size : 0;
	}
	shutdown(ends[0], SHUT_WR);
	while (wait(NULL) < 0)
		CHECK(errno == EINTR);
	SAY("written %ld", total);
	SAY("short %ld", shorts);
	return 0;
}
