// about: makes calls whose arguments share a buffer, are changed by the kernel, or exceed a limit
// build: cc -D_GNU_SOURCE -O1 -o $OUT $SRC
#include <linux/capability.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { WRITE_END = 9, ROUNDS = 300 };

static void calls_make(void)
{
	struct __user_cap_header_struct probe = { 0 };
	struct statfs filesystem;
	char name[300] = "";
	fd_set set;

	/* The pipe can be written, but the kernel stores its empty set of exceptions last. */
	FD_ZERO(&set);
	FD_SET(WRITE_END, &set);
	syscall(SYS_pselect6, WRITE_END + 1, &set, &set, &set, NULL, NULL);
	syscall(SYS_capget, &probe, NULL);
	memfd_create(memset(name, 'x', sizeof name - 1), 0);
	statfs("/", &filesystem);
}

int main(void)
{
	int ends[2];

	if (pipe(ends) || dup2(ends[1], WRITE_END) < 0)
		return 1;
	for (int i = 0; i < ROUNDS; i++)
		calls_make();
	return 0;
}
