#include "capture/syscall/blocking.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "capture/remote/descriptor.h"
#include "capture/remote/memory.h"
#include "capture/remote/socket.h"
#include "core/base/alloc.h"
#include "core/base/proc.h"
#include "core/desc/syscalls.h"
#include "core/stream/stream.h"

static const struct blocking calls[] = {
	{ "epoll_wait", TIMEOUT_MS, 3, 0, DATA_NONE, 0, false },
	{ "epoll_pwait", TIMEOUT_MS, 3, 0, DATA_NONE, 0, false },
	{ "epoll_pwait2", TIMEOUT_TIMESPEC64, 3, 0, DATA_NONE, 0, false },
	{ "rt_sigtimedwait", TIMEOUT_TIMESPEC, 2, EAGAIN, DATA_NONE, 0, false },
	{ "rt_sigtimedwait_time64", TIMEOUT_TIMESPEC64, 2, EAGAIN, DATA_NONE, 0, false },
	{ "semop", TIMEOUT_NONE, 0, 0, DATA_NONE, 0, false },
	{ "semtimedop", TIMEOUT_TIMESPEC, 3, EAGAIN, DATA_NONE, 0, false },
	{ "semtimedop_time64", TIMEOUT_TIMESPEC64, 3, EAGAIN, DATA_NONE, 0, false },
	{ "io_getevents", TIMEOUT_TIMESPEC, 4, 0, DATA_NONE, 0, false },
	{ "io_pgetevents", TIMEOUT_TIMESPEC, 4, 0, DATA_NONE, 0, false },
	{ "io_pgetevents_time64", TIMEOUT_TIMESPEC64, 4, 0, DATA_NONE, 0, false },
	{ "io_uring_enter", TIMEOUT_URING, 4, ETIME, DATA_NONE, 0, false },
	{ "accept", TIMEOUT_RECEIVE, 0, EAGAIN, DATA_NONE, 0, false },
	{ "accept4", TIMEOUT_RECEIVE, 0, EAGAIN, DATA_NONE, 0, false },
	{ "connect", TIMEOUT_CONNECT, 0, EAGAIN, DATA_NONE, 0, false },
	{ "recvfrom", TIMEOUT_RECEIVE, 0, EAGAIN, DATA_BUFFER, 3, false },
	{ "recvmsg", TIMEOUT_RECEIVE, 0, EAGAIN, DATA_MESSAGE, 2, false },
	{ "recvmmsg", TIMEOUT_RECEIVE, 0, EAGAIN, DATA_MESSAGES, 3, false },
	{ "recvmmsg_time64", TIMEOUT_RECEIVE, 0, EAGAIN, DATA_MESSAGES, 3, false },
	{ "sendto", TIMEOUT_SEND, 0, EAGAIN, DATA_BUFFER, 3, false },
	{ "sendmsg", TIMEOUT_SEND, 0, EAGAIN, DATA_MESSAGE, 2, false },
	{ "sendmmsg", TIMEOUT_SEND, 0, EAGAIN, DATA_MESSAGES, 3, false },
	{ "read", TIMEOUT_RECEIVE, 0, EAGAIN, DATA_NONE, 0, true },
	{ "readv", TIMEOUT_RECEIVE, 0, EAGAIN, DATA_NONE, 0, true },
	{ "preadv2", TIMEOUT_RECEIVE, 0, EAGAIN, DATA_NONE, 0, true },
	{ "write", TIMEOUT_SEND, 0, EAGAIN, DATA_BUFFER, 0, true },
	{ "writev", TIMEOUT_SEND, 0, EAGAIN, DATA_VECTOR, 0, true },
	{ "pwritev2", TIMEOUT_SEND, 0, EAGAIN, DATA_VECTOR, 0, true },
	{ "sendfile", TIMEOUT_SEND, 0, EAGAIN, DATA_FILE, 0, true },
	{ "sendfile64", TIMEOUT_SEND, 0, EAGAIN, DATA_FILE, 0, true },
	{ "splice", TIMEOUT_SPLICE, 2, EAGAIN, DATA_PIPE, 0, true },
};

const struct blocking *blocking_find(enum abi abi, uint64_t number)
{
	static const struct blocking *by_number[ABI_COUNT][SYSCALL_LIMIT];
	static bool is_filled[ABI_COUNT];

	for (size_t i = 0; !is_filled[abi] && i < ARRAY_LENGTH(calls); i++) {
		int known = syscall_number(abi, calls[i].name);

		if (known >= 0)
			by_number[abi][known] = &calls[i];
	}
	is_filled[abi] = true;
	return number < SYSCALL_LIMIT ? by_number[abi][number] : NULL;
}

bool blocking_moves_all(const struct blocking *blocking, const uint64_t args[SYSCALL_ARGUMENTS])
{
	uint64_t flags = blocking->flags_argument ? args[blocking->flags_argument] : 0;
	bool asks_for_all =
		blocking->data == DATA_MESSAGES ? !(flags & MSG_WAITFORONE) : flags & MSG_WAITALL;

	return blocking->data != DATA_NONE &&
	       !(flags & (MSG_DONTWAIT | MSG_PEEK | MSG_OOB | MSG_ERRQUEUE | MSG_FASTOPEN |
			  MSG_ZEROCOPY)) &&
	       (blocking->timeout != TIMEOUT_RECEIVE || asks_for_all);
}

/* A timeout of many decades counts as none. */
static uint64_t timeout_of(uint64_t seconds, uint64_t ns)
{
	return seconds > INT32_MAX ? 0 : seconds * NS_PER_S + ns;
}

static uint64_t timespec_read(struct task *task, uint64_t address, size_t word_size)
{
	uint64_t seconds = 0;
	uint32_t ns;

	if (!address || !memory_read(task, address, &seconds, word_size) ||
	    !memory_read(task, address + word_size, &ns, sizeof ns))
		return 0;
	return timeout_of(seconds, ns);
}

/* With IORING_ENTER_EXT_ARG, the call has a struct io_uring_getevents_arg. */
static uint64_t uring_timeout_read(struct task *task, uint32_t flags, uint64_t address)
{
	enum { EXT_ARG = 1 << 3, ABS_TIMER = 1 << 5, EXT_ARG_REG = 1 << 6, TS_OFFSET = 16 };
	uint64_t timespec;

	if ((flags & (EXT_ARG | ABS_TIMER | EXT_ARG_REG)) != EXT_ARG ||
	    !memory_read(task, address + TS_OFFSET, &timespec, sizeof timespec))
		return 0;
	return timespec_read(task, timespec, sizeof(uint64_t));
}

static void socket_examine(struct wait_state *wait, int copy, bool receives)
{
	struct pollfd state = { .fd = copy };
	struct timeval timeout = { 0 };
	int unread = 0;

	getsockopt(copy, SOL_SOCKET, receives ? SO_RCVTIMEO : SO_SNDTIMEO, &timeout,
		   &(socklen_t){ sizeof timeout });
	wait->timeout_ns = timeout_of(timeout.tv_sec, timeout.tv_usec * NS_PER_US);
	wait->is_stream = descriptor_option(copy, SO_TYPE) == SOCK_STREAM;
	wait->is_local = descriptor_option(copy, SO_DOMAIN) == AF_UNIX;
	wait->has_reason_to_end = poll(&state, 1, 0) > 0;
	if (receives && ioctl(copy, SIOCINQ, &unread) == 0 && unread > 0)
		wait->has_reason_to_end = false;
	if (receives && sockatmark(copy) > 0)
		wait->has_reason_to_end = true;
	if (wait->is_local && ioctl(copy, SIOCOUTQ, &unread) == 0)
		wait->unread = unread;
}

/* Without a copy, its timeout is not known. */
static void socket_examine_from_afar(struct wait_state *wait, const struct task *task, int fd,
				     bool receives)
{
	struct socket_info info;

	if (!socket_look_up(task, fd, &info))
		return;
	wait->is_stream = info.type == SOCK_STREAM;
	wait->is_local = info.family == AF_UNIX;
	wait->has_reason_to_end = info.queues.is_broken && !(receives && info.queues.received);
	wait->unread = wait->is_local ? info.queues.sent : 0;
}

/* The master of a pseudoterminal reports its slave's settings, which do not apply to it. */
static void terminal_examine(struct wait_state *wait, int copy, bool receives)
{
	enum { VTIME_UNIT_NS = 100 * NS_PER_MS };
	struct termios settings;
	unsigned index;

	if (tcgetattr(copy, &settings) != 0)
		return;
	wait->object = WAITS_ON_TERMINAL;
	wait->timeout_result = 0;
	if (receives && !(settings.c_lflag & ICANON) && !settings.c_cc[VMIN] &&
	    ioctl(copy, TIOCGPTN, &index) != 0)
		wait->timeout_ns = (uint64_t)settings.c_cc[VTIME] * VTIME_UNIT_NS;
}

static void descriptor_examine(struct wait_state *wait, const struct task *task, int fd,
			       bool receives)
{
	struct stat file;

	if (stat(proc_path(task->tid, "fd/%d", fd).text, &file) != 0 ||
	    !(S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode) || S_ISCHR(file.st_mode)) ||
	    (proc_number(proc_text(task->tid, "fdinfo/%d", fd), "\nflags:", 8) & O_NONBLOCK))
		return;
	if (S_ISFIFO(file.st_mode)) {
		wait->object = WAITS_ON_PIPE;
		return;
	}
	if (S_ISSOCK(file.st_mode))
		wait->object = WAITS_ON_SOCKET;

	int copy = descriptor_borrow(task, fd);

	if (copy < 0) {
		socket_examine_from_afar(wait, task, fd, receives);
		return;
	}
	if (S_ISSOCK(file.st_mode))
		socket_examine(wait, copy, receives);
	else
		terminal_examine(wait, copy, receives);
	close(copy);
}

struct wait_state blocking_examine(const struct blocking *blocking, struct task *task, enum abi abi,
				   const uint64_t args[SYSCALL_ARGUMENTS])
{
	struct wait_state wait = { .timeout_result = -blocking->error };
	uint64_t argument = args[blocking->argument];

	if (blocking_is_on_descriptor(blocking))
		descriptor_examine(&wait, task, (int)argument,
				   blocking->timeout == TIMEOUT_RECEIVE);
	if (blocking->timeout == TIMEOUT_MS && (int32_t)argument > 0)
		wait.timeout_ns = (uint64_t)(int32_t)argument * NS_PER_MS;
	else if (blocking->timeout == TIMEOUT_TIMESPEC)
		wait.timeout_ns = timespec_read(task, argument, abi_word_size(abi));
	else if (blocking->timeout == TIMEOUT_TIMESPEC64)
		wait.timeout_ns = timespec_read(task, argument, sizeof(uint64_t));
	else if (blocking->timeout == TIMEOUT_URING)
		wait.timeout_ns = uring_timeout_read(task, args[3], argument);
	else if (blocking->timeout == TIMEOUT_CONNECT && !wait.is_local)
		wait.timeout_result = -EINPROGRESS;
	else if (blocking->timeout == TIMEOUT_SPLICE && wait.object != WAITS_ON_SOCKET)
		descriptor_examine(&wait, task, (int)args[0], true);
	return wait;
}
