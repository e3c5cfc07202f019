// about: runs the rest of argv without pidfd_getfd, execmem, ptrace's dispatch-request, or pid-ioctl
// build: cc -D_GNU_SOURCE -O2 -o $OUT $SRC
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "check.h"

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))

enum { REQUEST_SET_DISPATCH = 0x4210, REQUEST_GET_DISPATCH };

static struct sock_filter without_getfd[] = {
	LOAD(nr),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_pidfd_getfd, 0, 1),
	BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
	BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
};

static struct sock_filter without_execmem[] = {
	LOAD(nr),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 0, 5),
	LOAD(args[2]),
	BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 3),
	LOAD(args[3]),
	BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, MAP_ANONYMOUS, 0, 1),
	BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
	BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
};

static struct sock_filter without_dispatch_request[] = {
	LOAD(nr),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 0, 4),
	LOAD(args[0]),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, REQUEST_SET_DISPATCH, 1, 0),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, REQUEST_GET_DISPATCH, 0, 1),
	BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EIO),
	BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
};

/* As before Linux 6.11, which has NS_GET_PID_FROM_PIDNS. */
static struct sock_filter without_pid_ioctl[] = {
	LOAD(nr),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 0, 3),
	LOAD(args[1]),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, _IOR(0xb7, 0x6, int), 0, 1),
	BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOTTY),
	BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
};

static int is_strata(unsigned tid)
{
	char path[32], name[16] = "";

	snprintf(path, sizeof path, "/proc/%u/comm", tid);

	int fd = open(path, O_RDONLY);

	CHECK(read(fd, name, sizeof name - 1) > 0 && close(fd) == 0);
	return strncmp(name, "strata", strlen("strata")) == 0;
}

/* SELinux judges each process by its own domain, so the tracer is spared. */
static int police(int listener, pid_t child)
{
	struct pollfd waits[] = { { listener, POLLIN, 0 },
				  { (int)syscall(SYS_pidfd_open, child, 0), POLLIN, 0 } };
	int status;

	while (poll(waits, 2, -1) > 0 && !waits[1].revents) {
		struct seccomp_notif call = { 0 };

		if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0)
			continue;

		struct seccomp_notif_resp answer = { .id = call.id };

		if (is_strata(call.pid))
			answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
		else
			answer.error = -EACCES;
		ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
	}
	CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
	return WEXITSTATUS(status);
}

int main(int argc, char **argv)
{
	struct sock_fprog getfd = { sizeof without_getfd / sizeof *without_getfd, without_getfd };
	struct sock_fprog execmem = { sizeof without_execmem / sizeof *without_execmem,
				      without_execmem };
	struct sock_fprog request = { sizeof without_dispatch_request /
					      sizeof *without_dispatch_request,
				      without_dispatch_request };
	struct sock_fprog pid_ioctl = { sizeof without_pid_ioctl / sizeof *without_pid_ioctl,
					without_pid_ioctl };

	CHECK(argc > 2);
	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	if (is(argv[1], "execmem")) {
		int listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
					    SECCOMP_FILTER_FLAG_NEW_LISTENER, &execmem);
		pid_t child = fork();

		CHECK(listener >= 0 && child >= 0);
		if (child)
			return police(listener, child);
	} else if (is(argv[1], "dispatch-request")) {
		CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &request) == 0);
	} else if (is(argv[1], "pid-ioctl")) {
		CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &pid_ioctl) == 0);
	} else {
		CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &getfd) == 0);
	}
	CHECK(execvp(argv[2], argv + 2) == 0);
	return 0;
}
