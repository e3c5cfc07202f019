// about: has a hot socket's number become netlink's in some way, or serves short connections
// build: cc -D_GNU_SOURCE -pthread -o $OUT $SRC
#include <fcntl.h>
#include <linux/netlink.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "check.h"

enum { HOT_FD = 100 };

static int netlink, pair[2];

static void message_send(int fd)
{
	CHECK(send(fd, "abc", 3, 0) == 3);
}

static void message_pass(int from, int to)
{
	char data[8];

	message_send(from);
	CHECK(read(to, data, sizeof data) == 3);
}

static void *replace(void *unused)
{
	CHECK(dup2(netlink, HOT_FD) == HOT_FD);
	return unused;
}

/* The number is plain only in this thread's own descriptor table. */
static void *use_own_table(void *unused)
{
	CHECK(unshare(CLONE_FILES) == 0);
	CHECK(dup2(pair[0], HOT_FD) == HOT_FD);
	message_pass(HOT_FD, pair[1]);
	return unused;
}

static void thread_run(void *(*start)(void *))
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, start, NULL) == 0);
	CHECK(pthread_join(thread, NULL) == 0);
}

static void number_reuse(const char *way)
{
	if (strcmp(way, "thread") == 0) {
		thread_run(replace);
	} else if (strcmp(way, "dup2") == 0) {
		replace(NULL);
	} else if (strcmp(way, "unshare") == 0) {
		replace(NULL);
		thread_run(use_own_table);
	} else {
		if (strcmp(way, "close") == 0 || syscall(SYS_close_range, HOT_FD, ~0U, 0) != 0)
			CHECK(close(HOT_FD) == 0);
		CHECK(fcntl(netlink, F_DUPFD, HOT_FD) == HOT_FD);
	}
}

static void serve(long connections)
{
	struct sockaddr_un address = { AF_UNIX, "listener" };
	int listener = socket(AF_UNIX, SOCK_STREAM, 0);

	CHECK(bind(listener, (struct sockaddr *)&address, sizeof address) == 0);
	CHECK(listen(listener, 1) == 0);
	for (; connections > 0; connections--) {
		int client = socket(AF_UNIX, SOCK_STREAM, 0);

		CHECK(connect(client, (struct sockaddr *)&address, sizeof address) == 0);

		int served = accept(listener, NULL, NULL);

		message_pass(client, served);
		message_pass(served, client);
		CHECK(close(client) == 0 && close(served) == 0);
	}
}

int main(int argc, char **argv)
{
	CHECK(argc == 3);

	long laps = strtol(argv[2], NULL, 10);

	if (strcmp(argv[1], "serve") == 0) {
		serve(laps);
		return 0;
	}
	netlink = socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
	CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) == 0);
	for (; laps > 0; laps--) {
		close(HOT_FD);
		CHECK(dup2(pair[0], HOT_FD) == HOT_FD);
		message_pass(pair[0], pair[1]);
	}
	message_pass(HOT_FD, pair[1]);
	number_reuse(argv[1]);
	message_send(HOT_FD);
	return 0;
}
