// about: makes one blocking call, argv[1], on descriptor argv[2], and says how it ended
// build: $CC $FLAGS -D_GNU_SOURCE -O2 -pthread -o $OUT $SRC
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>

#include "check.h"

enum { SIZE = 1 << 20, PERIOD = 251, TIMEOUT_MS = 600 };

static unsigned char data[SIZE];
static const struct iovec vector[] = { { data, 1000 },
				       { data + 1000, SIZE / 2 - 1000 },
				       { data + SIZE / 2, SIZE / 2 } };

static void handle(int signal)
{
	(void)signal;
}

static long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* For a line of input, loads a filter into all threads, which makes strata interrupt them. */
static void *load_filter(void *unused)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	sigset_t all;
	char byte;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	if (read(STDIN_FILENO, &byte, 1) != 1)
		return unused;
	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0);
	CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
		      &(struct sock_fprog){ 1, &allow }) == 0);
	SAY("loaded");
	if (read(STDIN_FILENO, &byte, 1) == 1)
		_exit(0);
	return unused;
}

static long send_from(int fd, bool is_pipe)
{
	int ends[2];

	if (is_pipe)
		CHECK(pipe(ends) == 0 && fcntl(ends[0], F_SETPIPE_SZ, SIZE) == SIZE);
	else
		ends[0] = ends[1] = memfd_create("data", 0);
	CHECK(write(ends[1], data, SIZE) == SIZE);
	return is_pipe ? splice(ends[0], NULL, fd, NULL, SIZE, 0)
		       : sendfile(fd, ends[0], &(off_t){ 0 }, SIZE);
}

static long send_messages(int fd)
{
	struct mmsghdr messages[] = {
		{ .msg_hdr = { .msg_iov = (struct iovec *)vector, .msg_iovlen = 2 } },
		{ .msg_hdr = { .msg_iov = (struct iovec *)vector + 2, .msg_iovlen = 1 } },
	};
	long count = sendmmsg(fd, messages, 2, 0);

	return count < 0 ? count : (long)messages[0].msg_len + messages[1].msg_len;
}

static long receive_messages(int fd)
{
	struct mmsghdr messages[] = {
		{ .msg_hdr = { .msg_iov = (struct iovec *)vector + 1, .msg_iovlen = 1 } },
		{ .msg_hdr = { .msg_iov = (struct iovec *)vector + 2, .msg_iovlen = 1 } },
	};

	return recvmmsg(fd, messages, 2, 0, NULL);
}

static long receive_all(int fd, bool by_message)
{
	char control[CMSG_SPACE(sizeof(int))];
	bool takes_descriptors = getenv("TAKES_DESCRIPTORS");
	struct msghdr message = { .msg_iov = (struct iovec *)vector,
				  .msg_iovlen = 3,
				  .msg_control = takes_descriptors ? control : NULL,
				  .msg_controllen = takes_descriptors ? sizeof control : 0 };

	memset(data, 0, SIZE);

	long size =
		by_message ? recvmsg(fd, &message, MSG_WAITALL) : recv(fd, data, SIZE, MSG_WAITALL);

	for (long i = 0; i < size; i++)
		CHECK(data[i] == i % PERIOD);
	if (takes_descriptors)
		SAY("descriptors %d", message.msg_controllen == sizeof control);
	return size;
}

/* The descriptor is a listener whose queue is full. */
static long connect_to(int fd)
{
	struct sockaddr_storage address = { 0 };
	struct timeval timeout = { .tv_usec = TIMEOUT_MS * 1000 };
	socklen_t size = sizeof address;

	CHECK(getsockname(fd, (struct sockaddr *)&address, &size) == 0);

	int own = socket(address.ss_family, SOCK_STREAM, 0);

	CHECK(setsockopt(own, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) == 0);
	return connect(own, (struct sockaddr *)&address, size);
}

MARKER long block(const char *call, int fd)
{
	struct timespec timeout = { .tv_nsec = TIMEOUT_MS * 1000000L };
	sigset_t none;

	sigemptyset(&none);
	if (is(call, "write"))
		return write(fd, data, SIZE);
	if (is(call, "writev"))
		return writev(fd, vector, 3);
	if (is(call, "sendto"))
		return send(fd, data, SIZE, 0);
	if (is(call, "sendmsg"))
		return sendmsg(
			fd, &(struct msghdr){ .msg_iov = (struct iovec *)vector, .msg_iovlen = 3 },
			0);
	if (is(call, "sendmmsg"))
		return send_messages(fd);
	if (is(call, "sendfile") || is(call, "splice"))
		return send_from(fd, is(call, "splice"));
	if (is(call, "recvfrom") || is(call, "recvmsg"))
		return receive_all(fd, is(call, "recvmsg"));
	if (is(call, "recvmmsg"))
		return receive_messages(fd);
	if (is(call, "read"))
		return read(fd, data, 1);
	if (is(call, "readv"))
		return readv(fd, vector, 1);
	if (is(call, "accept"))
		return accept(fd, NULL, NULL);
	if (is(call, "connect"))
		return connect_to(fd);
	if (is(call, "epoll_pwait"))
		return epoll_pwait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, TIMEOUT_MS,
				   &none);
	if (is(call, "rt_sigtimedwait"))
		return sigtimedwait(&none, NULL, &timeout);
	return nanosleep(&timeout, NULL);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	CHECK(argc >= 3 &&
	      sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handle }, NULL) == 0);
	signal(SIGUSR2, SIG_IGN);
	for (int i = 0; i < SIZE; i++)
		data[i] = i % PERIOD;
	if (argc > 3)
		CHECK(pthread_create(&thread, NULL, load_filter, NULL) == 0);
	/* These give the fast path its chance to take over the call. */
	for (int i = 0; i < 3; i++)
		if (is(argv[1], "write") || is(argv[1], "writev") || is(argv[1], "read") ||
		    is(argv[1], "sendto") || is(argv[1], "recvfrom"))
			CHECK(block(argv[1], 999) == -1);
	SAY("ready %d", getpid());

	long began_ms = now_ms(), result = block(argv[1], (int)strtol(argv[2], NULL, 10));

	SAY("result %ld %ld", result < 0 ? -errno : result, now_ms() - began_ms);
	return 0;
}
