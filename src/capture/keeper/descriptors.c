#include "capture/keeper/descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

static void close_descriptors(bool keeps_stderr)
{
	DIR *folder = opendir("/proc/self/fd");
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	/* A bare container has no /dev. Any descriptor that takes no reads or writes will do. */
	if (null < 0)
		null = open("/", O_PATH | O_CLOEXEC);
	for (struct dirent *entry; folder && (entry = readdir(folder));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);
		bool is_inherited = !(fcntl(fd, F_GETFD) & FD_CLOEXEC);

		if (!is_inherited || (keeps_stderr && fd == STDERR_FILENO))
			continue;
		if (fd <= STDERR_FILENO)
			dup2(null, fd);
		else
			close(fd);
	}
	close(null);
	if (folder)
		closedir(folder);
}

void close_inherited_descriptors(void)
{
	close_descriptors(true);
}

void close_all_inherited_descriptors(void)
{
	close_descriptors(false);
}
