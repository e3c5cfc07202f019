// about: a library that makes /proc/PID/mem obey page protection, as proc_mem.force_override=never does
// build: cc -D_GNU_SOURCE -O2 -shared -fPIC -o $OUT $SRC
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* The kernel refuses such a write wherever process_vm_writev would. */
ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
	struct iovec local = { (void *)buf, n }, remote = { (void *)offset, n };
	char link[64], path[64] = "", *rest;

	snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
	if (readlink(link, path, sizeof path - 1) < 0 || strncmp(path, "/proc/", 6) != 0)
		return syscall(SYS_pwrite64, fd, buf, n, offset);

	ssize_t count =
		process_vm_writev((pid_t)strtol(path + 6, &rest, 10), &local, 1, &remote, 1, 0);

	errno = EIO;
	return count;
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
	return pwrite(fd, buf, n, offset);
}
