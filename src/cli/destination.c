#include "cli/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/reader.h"
#include "core/base/diag.h"

static int folder_open(const char *path)
{
	int folder = -1;

	if (mkdir(path, PRIVATE_FOLDER_MODE) == 0 || errno == EEXIST)
		folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder < 0 || faccessat(folder, ".", W_OK | X_OK, 0) != 0)
		diag_fail("cannot write to the folder %s: %s; %s", path, strerror(errno),
			  errno == ENOENT ? "create the one above it first"
					  : "name a folder that you can write");
	return folder;
}

static bool is_stderr(int fd)
{
	struct stat ours, theirs;

	return fstat(fd, &ours) == 0 && fstat(STDERR_FILENO, &theirs) == 0 &&
	       ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

static void tell_of_mixing(void *name)
{
	diag_before(NULL, NULL);
	diag_warn("messages are mixed into this %s output, which spoils it; send it elsewhere with "
		  "-o FILE",
		  (const char *)name);
}

/* Refuses a terminal for binary data. Has strata say so if its messages spoil an export. */
static void format_guard(const struct format *format, int fd)
{
	if ((format->traits & FORMAT_BINARY) && isatty(fd))
		diag_fail("--format=%s writes binary data; send it to a file with -o FILE",
			  format->name);
	if (!format_is_export(format) || isatty(fd) || !is_stderr(fd))
		return;
	if (diag_has_spoken())
		tell_of_mixing((void *)format->name);
	else
		diag_before(tell_of_mixing, (void *)format->name);
}

static int open_or_fail(const char *path, bool append, bool is_private)
{
	int fd = writer_open(path, append, is_private);

	if (fd < 0)
		diag_fail("Can't fopen '%s': %s; %s", path, strerror(-fd), writer_remedy(-fd));
	return fd;
}

int destination_duplicate(int fd, const char *name)
{
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	if (copy < 0)
		diag_fail("cannot write to %s: %s; %s", name, strerror(errno),
			  writer_remedy(errno));
	return copy;
}

struct writer destination_of_save(const char *path)
{
	if (strcmp(path, "-") == 0) {
		if (isatty(STDOUT_FILENO))
			diag_fail("--save=- writes binary data; send it to a file or a pipe");

		int fd = destination_duplicate(STDOUT_FILENO, "stdout");

		/* What the command prints would corrupt the saved run. */
		dup2(STDERR_FILENO, STDOUT_FILENO);
		return (struct writer){ .fd = fd, .name = "stdout" };
	}
	return (struct writer){ .fd = open_or_fail(path, false, true), .name = path };
}

/* Each thread's file is made when it is needed, which is too late to refuse to start. */
static void check_folder_of(const char *path)
{
	char *name = xasprintf("%s.PID", path);

	if (access(dirname(name), W_OK | X_OK) != 0)
		diag_fail("Can't fopen '%s.PID': %s; %s", path, strerror(errno),
			  writer_remedy(errno));
	free(name);
}

const struct palette *destination_palette(enum color_mode mode, int fd)
{
	static struct palette palette;
	const char *terminal = getenv("TERM"), *refusal = getenv("NO_COLOR");
	bool suits = isatty(fd) && terminal && *terminal && strcmp(terminal, "dumb") != 0 &&
		     !(refusal && *refusal);

	if (mode == COLOR_NEVER || (mode == COLOR_AUTO && !suits))
		return NULL;
	palette = palette_parse(getenv("STRACE_COLORS"));
	return &palette;
}

struct writer destination_of_output(const struct settings *settings)
{
	const struct output_options *output = &settings->output;
	struct writer writer = output_writer(output, STDERR_FILENO);

	if (output->separately) {
		check_folder_of(output->path);
		writer.fd = -1;
	} else if (settings->format->traits & FORMAT_FOLDER) {
		writer.fd = folder_open(output->path);
	} else if (reader_is_command(output->path)) {
		writer.fd = reader_start(output->path, settings->trace.daemonize);
	} else if (output->path) {
		writer.fd = open_or_fail(output->path, output->append, output->is_private);
	}
	format_guard(settings->format, writer.fd);
	return writer;
}
