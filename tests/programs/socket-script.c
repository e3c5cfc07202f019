// about: makes the socket calls that a file lists, without running them
// build: cc -D_GNU_SOURCE -o $OUT $SRC
/*
 * Makes the calls that a file lists, none of which runs: a filter has each return 0. The file is
 * mapped at BASE, and starts with the calls, each a number and six arguments. A zero ends them.
 * The call TO_EDGE is none: it copies its bytes to just below EDGE, where nothing is mapped.
 * Descriptor NETLINK_FDS + N is a netlink socket of protocol N, where the kernel has one.
 */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"

enum { BASE = 0x10000000, EDGE = 0x20010000, PAGE = 0x10000, TO_EDGE = -1, NETLINK_FDS = 100 };

static void netlink_open(int protocol)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK };
	int fd = socket(AF_NETLINK, SOCK_RAW, protocol);

	if (fd < 0)
		return;
	CHECK(bind(fd, (struct sockaddr *)&address, sizeof address) == 0);
	CHECK(dup2(fd, NETLINK_FDS + protocol) >= 0);
}

static void calls_disable(void)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO),
	};
	struct sock_fprog program = { sizeof steps / sizeof *steps, steps };

	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);

	int fd = open(argv[1], O_RDONLY);
	const int *call = mmap((void *)BASE, lseek(fd, 0, SEEK_END), PROT_READ,
			       MAP_PRIVATE | MAP_FIXED, fd, 0);

	CHECK(call != MAP_FAILED);
	CHECK(mmap((void *)(EDGE - PAGE), PAGE, PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
	netlink_open(NETLINK_ROUTE);
	netlink_open(NETLINK_USERSOCK);
	netlink_open(NETLINK_SOCK_DIAG);
	netlink_open(NETLINK_AUDIT);
	netlink_open(NETLINK_XFRM);
	netlink_open(NETLINK_SELINUX);
	netlink_open(NETLINK_NETFILTER);
	netlink_open(NETLINK_KOBJECT_UEVENT);
	netlink_open(NETLINK_GENERIC);
	calls_disable();
	getppid();
	for (; call[0]; call += 7)
		if (call[0] == TO_EDGE)
			memcpy((char *)EDGE - call[2], (void *)(long)call[1], call[2]);
		else
			syscall(call[0], (long)call[1], (long)call[2], (long)call[3], (long)call[4],
				(long)call[5], (long)call[6]);
	_exit(0);
}
