/*
 * The line is drawn only when the terminal has been quiet for a while and no line of the trace is
 * open on it, and is erased before anything else is written there.
 */
#include "cli/progress.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "core/base/diag.h"
#include "core/base/writer.h"

enum { QUIET_MS = 500, REDRAW_MS = 100, LINE_SIZE = 80 };

static struct {
	int fd;
	uint64_t size; /* 0 for a pipe. */
	uint64_t due_ms;
	bool is_line_open;
	bool has_pager; /* The trace goes into a pipe, whose reader may use the terminal. */
} progress;

static uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void make_way(int fd, char last)
{
	struct stat status;

	if (fstat(fd, &status) != 0 || !(S_ISFIFO(status.st_mode) || isatty(fd)))
		return;
	diag_status(NULL);
	progress.has_pager |= S_ISFIFO(status.st_mode);
	progress.is_line_open = last != '\n';
	progress.due_ms = now_ms() + QUIET_MS;
}

bool progress_start(int fd)
{
	const char *terminal = getenv("TERM");
	struct stat status;

	if (!isatty(STDERR_FILENO) || !terminal || strcmp(terminal, "dumb") == 0)
		return false;
	progress.fd = fd;
	progress.size = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
	progress.due_ms = now_ms() + QUIET_MS;
	writer_before_write(make_way);
	return true;
}

static bool is_in_background(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return foreground > 0 && foreground != getpgrp();
}

static void progress_draw(const struct load_progress *done)
{
	char line[2 * LINE_SIZE], amount[LINE_SIZE / 4];
	struct winsize screen = { 0 };

	if (progress.size >= done->bytes)
		snprintf(amount, sizeof amount, "%u%%",
			 (unsigned)(100 * done->bytes / progress.size));
	else
		snprintf(amount, sizeof amount, "%u MiB", (unsigned)(done->bytes >> 20));
	ioctl(STDERR_FILENO, TIOCGWINSZ, &screen);

	/* A line that wraps can't be erased. */
	snprintf(line, screen.ws_col ? MIN(screen.ws_col, sizeof line) : sizeof line,
		 "%.16s: loaded %s: %ju events, %.1f s into the run", diag_name(), amount,
		 (uintmax_t)done->events, (double)done->time_ns / 1e9);
	diag_status(line);
}

void progress_show(const struct load_progress *done)
{
	/* Waiting for a live run is not loading. */
	if (poll(&(struct pollfd){ .fd = progress.fd, .events = POLLIN }, 1, QUIET_MS) == 0) {
		diag_status(NULL);
		progress.due_ms = UINT64_MAX;
	} else if (progress.due_ms == UINT64_MAX) {
		progress.due_ms = now_ms() + QUIET_MS;
	} else if (now_ms() >= progress.due_ms && !progress.is_line_open && !progress.has_pager &&
		   !is_in_background()) {
		progress_draw(done);
		progress.due_ms = now_ms() + REDRAW_MS;
	}
}
