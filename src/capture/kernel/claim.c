#include "capture/kernel/claim.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <tracefs.h>
#include <unistd.h>

#include "capture/kernel/mount.h"
#include "core/base/alloc.h"
#include "core/base/diag.h"
#include "core/base/text.h"

#define PREFIX "strata_"

/*
 * Byte ID of this file is the lock. Every mount of tracefs has the same one; it is never written.
 */
#define LOCK_FILE "README"

static struct {
	int lock_fd;
	pid_t allocation_site;
	char *name; /* NULL if there is no claim. */
} claim;

static int lock_open(const char *mount)
{
	tracefs_set_tracing_dir((char *)mount);
	return tracefs_instance_file_open(NULL, LOCK_FILE, O_RDWR | O_CLOEXEC);
}

static bool lock_set(int fd, long id, short type)
{
	return fcntl(fd, F_OFD_SETLK,
		     &(struct flock){ .l_type = type, .l_start = id, .l_len = 1 }) == 0;
}

static void remove_named(const char *name)
{
	char *instance = xasprintf("%s/instances/%s", tracefs_tracing_dir(), name);

	/* It goes first, since a probe that it has enabled can't be removed. */
	rmdir(instance);
	free(instance);

	char **probes = tracefs_system_events(NULL, name);

	for (char **probe = probes; probe && *probe; probe++) {
		char *command = xasprintf("-:%s/%s\n", name, *probe);

		tracefs_instance_file_append(NULL, "kprobe_events", command);
		free(command);
	}
	tracefs_list_free(probes);
}

/* 0 unless the name is one that a run would choose. */
static long id_of(const char *name)
{
	if (!starts_with(name, PREFIX))
		return 0;
	name += strlen(PREFIX);
	return *name == '0' || name[strspn(name, "0123456789")] ? 0 : strtol(name, NULL, 10);
}

static void sweep_folder(int lock_fd, const char *name)
{
	char *path = xasprintf("%s/%s", tracefs_tracing_dir(), name);
	struct dirent **entries = NULL;

	for (int i = scandir(path, &entries, NULL, NULL); i-- > 0; free(entries[i])) {
		long id = id_of(entries[i]->d_name);

		if (id && lock_set(lock_fd, id, F_WRLCK)) {
			remove_named(entries[i]->d_name);
			lock_set(lock_fd, id, F_UNLCK);
		}
	}
	free(entries);
	free(path);
}

void claim_sweep(const char *mount)
{
	int lock_fd = lock_open(mount);

	if (lock_fd < 0)
		return;
	sweep_folder(lock_fd, "instances");
	sweep_folder(lock_fd, "events");
	close(lock_fd);
}

void claim_release(void)
{
	if (claim.name)
		remove_named(claim.name);
}

/* For a start that fails, and for a keeper that was killed. */
static void release_at_exit(void)
{
	if (getpid() == claim.allocation_site)
		claim_release();
}

const char *claim_name(const char *option)
{
	if (claim.name)
		return claim.name;

	long id = claim.allocation_site = getpid();

	claim.lock_fd = lock_open(mount_tracefs_for(option));
	while (claim.lock_fd >= 0 && !lock_set(claim.lock_fd, id, F_WRLCK))
		if (errno == EAGAIN)
			id++;
		else
			claim.lock_fd = -1;
	if (claim.lock_fd < 0)
		diag_fail("%s: can't write to tracefs: %s; %s", option, strerror(errno),
			  errno == EROFS ? "mount it writable" : mount_remedy());
	claim.name = xasprintf(PREFIX "%ld", id);
	atexit(release_at_exit);
	return claim.name;
}
