// about: names a thread, a leaderless group and session, a process one pid namespace further down,
// and that one's descriptor 9. Prints each id as INNER OUTER; run it first in a pid namespace.
// build: cc -D_GNU_SOURCE -O1 -pthread -o $OUT $SRC
#include <fcntl.h>
#include <linux/kcmp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "check.h"

enum { THEIR_FD = 9, LEVELS_MAX = 33 };

struct ids {
	pid_t inner, outer;
};

static int reports[2];

/* The caller's ids in the first process's namespace, which is `above` its own, and in the next. */
static void report(int above)
{
	FILE *file = fopen("/proc/thread-self/status", "r");
	pid_t levels[LEVELS_MAX];
	char line[512];
	int count = 0;

	CHECK(file);
	while (fgets(line, sizeof line, file))
		for (char *at = line + 6; !strncmp(line, "NSpid:", 6) && *at == '\t';)
			levels[count++] = (pid_t)strtol(at, &at, 10);
	CHECK(count >= above + 2 && fclose(file) == 0);

	struct ids ids = { levels[count - above - 1], levels[count - above - 2] };

	CHECK(write(reports[1], &ids, sizeof ids) == sizeof ids);
}

static pid_t report_take(void)
{
	struct ids ids;

	CHECK(read(reports[0], &ids, sizeof ids) == sizeof ids);
	printf("%d %d\n", ids.inner, ids.outer);
	return ids.inner;
}

static void *stay(const char *name, int above)
{
	CHECK(prctl(PR_SET_NAME, name) == 0);
	report(above);
	for (;;)
		pause();
}

static void *worker(void *unused)
{
	(void)unused;
	return stay("worker", 0);
}

int main(void)
{
	pthread_t thread;

	CHECK(pipe(reports) == 0 && pthread_create(&thread, NULL, worker, NULL) == 0);

	pid_t tid = report_take(), leader = fork();

	if (!leader) {
		CHECK(setsid() > 0);
		report(0);
		if (!fork())
			stay("member", 0);
		_exit(0);
	}

	pid_t group = report_take(), member = report_take();

	CHECK(waitpid(leader, NULL, 0) == leader && unshare(CLONE_NEWPID) == 0);
	if (!fork()) {
		CHECK(dup2(open("/dev/zero", O_RDONLY), THEIR_FD) == THEIR_FD);
		stay("below", 1);
	}

	pid_t below = report_take();
	int pidfd = (int)syscall(SYS_pidfd_open, below, 0);

	CHECK(dup2(open("/dev/null", O_RDONLY), THEIR_FD) == THEIR_FD);
	syscall(SYS_tkill, tid, 0);
	kill(-group, 0);
	kill(group, 0);
	getpriority(PRIO_PGRP, group);
	getpriority(PRIO_PGRP, member);
	getsid(member);
	syscall(SYS_kcmp, below, member, KCMP_FILE, THEIR_FD, THEIR_FD);
	syscall(SYS_pidfd_getfd, pidfd, THEIR_FD, 0);
	return 0;
}
