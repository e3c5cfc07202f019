#include "cli/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <poll.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/compat.h"
#include "core/base/diag.h"

enum { COMMAND_NOT_FOUND = 127, HURRIED_WAIT_MS = 1000 };

static pid_t reader;

static _Noreturn void reader_become(const char *command, int input, bool is_orphaned)
{
	if (is_orphaned && fork() != 0)
		_exit(0);
	dup2(input, STDIN_FILENO);
	fcntl(STDIN_FILENO, F_SETFD, 0); /* It may have been that descriptor already. */
	execl(_PATH_BSHELL, "sh", "-c", command, NULL);
	_exit(COMMAND_NOT_FOUND);
}

int reader_start(const char *output, bool is_orphaned)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) != 0 || (reader = fork()) < 0)
		diag_fail("cannot start '%s': %s; check the limits (ulimit -a)", output + 1,
			  strerror(errno));
	if (reader == 0)
		reader_become(output + 1, ends[0], is_orphaned);
	if (is_orphaned)
		waitpid(reader, NULL, 0);

	/* With a standard descriptor closed, the pipe may have taken its place. */
	int fd = fcntl(ends[1], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	close(ends[0]);
	close(ends[1]);
	return fd;
}

void reader_await(bool is_in_a_hurry)
{
	if (!reader)
		return;
	closefrom(STDERR_FILENO + 1);
	if (is_in_a_hurry) {
		for (int ms = 0; ms < HURRIED_WAIT_MS && waitpid(reader, NULL, WNOHANG) == 0; ms++)
			poll(NULL, 0, 1);
		return;
	}
	/* The front may have reaped it already. Other children are reaped meanwhile, as there. */
	while (waitpid(reader, NULL, WNOHANG) == 0)
		waitpid(-1, NULL, __WALL);
}
