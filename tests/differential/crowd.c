/*
 * Makes every small number a real id and a real descriptor, so that a tracer shows which numbers of
 * a call it takes for one. identities.py runs it in two ways.
 *
 * `crowd gather ROLE`, as the first process of a pid namespace, gives the next ids to members of
 * that role. It prints a line when they are there, and ends with its input. `crowd join PROGRAM...`
 * prints its id in /proc, and at the end of its input runs a program with descriptors of its own,
 * of which one is a member's pidfd.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { NUMBERS = 126, PIDFD = 1, PIDFD_MEMBER = 1 };

static void descriptors_open(const char *owner, int first)
{
	for (int number = first; number < NUMBERS; number++) {
		char name[32];

		snprintf(name, sizeof name, "%s-%d", owner, number);

		int fd = open(name, O_WRONLY | O_CREAT, 0644);

		if (fd < 0 || dup2(fd, number) < 0)
			err(1, "%s", name);
		if (fd != number)
			close(fd);
	}
}

static void member_start(const char *role)
{
	int ready[2];
	char byte;
	pid_t child = pipe(ready) ? -1 : fork();

	if (child < 0)
		err(1, "can't start a member");
	if (!child) {
		if (!strcmp(role, "sessions"))
			setsid();
		if (!strcmp(role, "groups"))
			setpgid(0, 0);
		close(ready[1]);
		for (;;)
			pause();
	}
	close(ready[1]);
	if (read(ready[0], &byte, 1))
		err(1, "can't wait for a member");
	close(ready[0]);
}

static void announce_and_wait(const char *line)
{
	puts(line);
	fflush(stdout);
	while (getchar() != EOF)
		continue;
}

static int gather(const char *role)
{
	descriptors_open("theirs", STDERR_FILENO);
	for (int id = 2; id < NUMBERS; id++) {
		char name[16];

		snprintf(name, sizeof name, "member-%d", id);
		prctl(PR_SET_NAME, name);
		member_start(role);
	}
	prctl(PR_SET_NAME, "first");
	announce_and_wait("gathered");
	return 0;
}

static int join(char **command)
{
	char outer_id[16] = "";

	if (readlink("/proc/self", outer_id, sizeof outer_id - 1) < 0)
		err(1, "/proc/self");
	announce_and_wait(outer_id);
	descriptors_open("ours", 0);

	int pidfd = (int)syscall(SYS_pidfd_open, PIDFD_MEMBER, 0);

	if (pidfd < 0 || dup2(pidfd, PIDFD) < 0)
		err(1, "pidfd_open");
	execv(command[0], command);
	err(1, "%s", command[0]);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: crowd gather sessions|groups|processes, or join PROGRAM...");
	return strcmp(argv[1], "gather") ? join(argv + 2) : gather(argv[2]);
}
