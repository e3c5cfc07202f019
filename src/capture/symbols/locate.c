/*
 * Finds the file behind a mapping, and keeps one image for each file. A path only suggests where
 * to look: what is found there counts if it has the device and inode of the mapping.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture/symbols/parts.h"
#include "capture/symbols/salvage.h"
#include "core/base/map.h"
#include "core/base/proc_id.h"

struct known_file {
	struct known_file *next; /* An older one with the same inode number. */
	struct image *image;
	struct stat status;
	/* What /proc/PID/maps calls it, if that is known to differ, as on overlayfs and btrfs. */
	dev_t mapped_device;
	ino_t mapped_inode;
};

static struct map known_by_inode;
static VEC(struct image *) salvaged;

static bool is_open(const struct known_file *known)
{
	return known->image->file->snapshot.source;
}

static bool is_as_stated(const struct stat *then, const struct stat *now)
{
	return then->st_dev == now->st_dev && then->st_ino == now->st_ino &&
	       then->st_size == now->st_size && then->st_ctim.tv_sec == now->st_ctim.tv_sec &&
	       then->st_ctim.tv_nsec == now->st_ctim.tv_nsec;
}

/* The time also changes when the file is linked, unlinked or touched. */
static bool is_unchanged(struct known_file *known, const struct stat *now)
{
	const struct stat *then = &known->status;

	if (!is_as_stated(then, now) &&
	    (then->st_dev != now->st_dev || then->st_size != now->st_size ||
	     !snapshot_is_current(&known->image->file->snapshot)))
		return false;
	known->status = *now;
	return true;
}

/*
 * Once a file is closed, its inode number may go to another, so nothing about it may differ. What
 * was worked out while bytes were missing is not to be used again.
 */
static bool reopen(struct known_file *known, const char *path, const struct stat *now)
{
	struct snapshot *snapshot = &known->image->file->snapshot;
	struct stat opened;

	if (snapshot->has_missed || !is_as_stated(&known->status, now))
		return false;

	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd < 0)
		return false;

	bool is_same = fstat(fd, &opened) == 0 && is_as_stated(now, &opened) &&
		       snapshot_reopen(snapshot, fd);

	close(fd);
	return is_same;
}

/* The file at `path`, with its image held, if it was read before. */
static struct known_file *known_hold(const char *path, const struct stat *status)
{
	struct known_file *known = map_get(&known_by_inode, status->st_ino);

	while (known &&
	       !(is_open(known) ? is_unchanged(known, status) : reopen(known, path, status)))
		known = known->next;
	if (known)
		image_hold(known->image);
	return known;
}

static void known_unlink(struct known_file *known)
{
	struct known_file *first = map_remove(&known_by_inode, known->status.st_ino),
			  **link = &first;

	while (*link != known)
		link = &(*link)->next;
	*link = known->next;
	if (first)
		map_put(&known_by_inode, known->status.st_ino, first);
}

void locate_forget(struct image *image)
{
	if (image->known)
		known_unlink(image->known);
	free(image->known);
	VEC_FOR_EACH (each, &salvaged)
		if (*each == image)
			*each = salvaged.items[--salvaged.count];
}

static struct known_file *remember(struct elffile *file, const struct stat *status,
				   const char *path)
{
	struct known_file *known = xcalloc(1, sizeof *known);

	known->next = map_get(&known_by_inode, status->st_ino);
	known->image = image_new(file, path);
	known->image->known = known;
	known->status = *status;
	map_put(&known_by_inode, status->st_ino, known);
	return known;
}

static struct elffile *open_loadable(const char *path, struct stat *status, const char **why)
{
	return elffile_if_loadable(elffile_open(path, status, why), why);
}

struct image *image_of_path(const char *path, const char **why)
{
	char real[PATH_MAX];
	struct stat status;
	struct known_file *known = stat(path, &status) == 0 ? known_hold(path, &status) : NULL;

	if (known)
		return known->image;

	struct elffile *file = open_loadable(path, &status, why);

	return file ? remember(file, &status, realpath(path, real) ? real : path)->image : NULL;
}

static bool has_identity(const struct mapping *mapping, dev_t device, ino_t inode)
{
	return mapping->device == device && mapping->inode == inode;
}

/* Where stat and maps disagree, our own mapping of the file shows what maps would call it. */
static bool maps_alike(const struct elffile *file, const struct mapping *mapping)
{
	struct maps own;

	maps_read(&own, getpid());

	const struct mapping *ours = maps_find(&own, (uintptr_t)file->snapshot.source);
	bool is_alike = ours && has_identity(mapping, ours->device, ours->inode);

	maps_free(&own);
	return is_alike;
}

static bool is_known_to_back(const struct known_file *known, const struct mapping *mapping)
{
	return has_identity(mapping, known->status.st_dev, known->status.st_ino) ||
	       has_identity(mapping, known->mapped_device, known->mapped_inode);
}

/* Sets *why only if the file at `path` is the right one and is of no use. */
static struct image *image_if_mapped(const char *path, const struct mapping *mapping,
				     const char **why)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return NULL;

	struct known_file *known = known_hold(path, &status);

	if (known && is_known_to_back(known, mapping))
		return known->image;

	const char *failure;
	struct elffile *file = known ? known->image->file : open_loadable(path, &status, &failure);
	bool is_same = has_identity(mapping, status.st_dev, status.st_ino);

	if (!file) {
		if (is_same)
			*why = failure;
		return NULL;
	}
	if (!is_same && !maps_alike(file, mapping)) {
		if (known)
			image_release(known->image);
		else
			elffile_free(file);
		return NULL;
	}
	known = known ? known : remember(file, &status, mapping->path);
	known->mapped_device = mapping->device;
	known->mapped_inode = mapping->inode;
	return known->image;
}

static struct image *image_from_disk(pid_t pid, const struct mapping *mapping, const char **why)
{
	pid_t id = proc_id_of(pid);
	/* Only a privileged user may follow map_files, but it never misses. */
	char *paths[] = {
		xasprintf("/proc/%d/map_files/%lx-%lx", id, mapping->start, mapping->end),
		xasprintf("/proc/%d/root%s", id, mapping->path),
		xstrdup(mapping->path),
		xasprintf("/proc/%d/exe", id),
	};
	struct image *image = NULL;

	for (size_t i = 0; i < ARRAY_LENGTH(paths); i++) {
		if (!image && !*why)
			image = image_if_mapped(paths[i], mapping, why);
		free(paths[i]);
	}
	return image;
}

/* A file that was read before it went out of reach. Our mapping keeps its number from reuse. */
static struct image *image_from_earlier(const struct mapping *mapping)
{
	MAP_FOR_EACH (entry, &known_by_inode)
		for (struct known_file *known = entry->value; known; known = known->next)
			if (is_open(known) && is_known_to_back(known, mapping) &&
			    snapshot_is_current(&known->image->file->snapshot)) {
				image_hold(known->image);
				return known->image;
			}
	return NULL;
}

static struct image *image_from_memory(pid_t pid, const struct mapping *mapping, const char **why)
{
	const char *failure;
	struct elffile *file = salvage_file(pid, mapping, &failure);

	if (!file) {
		*why = *why ? *why : failure;
		return NULL;
	}
	VEC_FOR_EACH (image, &salvaged) {
		if (!strcmp((*image)->path, mapping->path) && salvage_alike((*image)->file, file)) {
			elffile_free(file);
			image_hold(*image);
			return *image;
		}
	}
	VEC_PUSH(&salvaged, image_new(file, mapping->path));
	return salvaged.items[salvaged.count - 1];
}

struct image *image_of_mapping(pid_t pid, const struct mapping *mapping, const char **why)
{
	struct image *image = NULL;

	*why = NULL;
	if (mapping->inode) {
		image = image_from_disk(pid, mapping, why);
		image = image ? image : image_from_earlier(mapping);
	} else if (strcmp(mapping->path, "[vdso]") != 0) {
		*why = "no file is behind it";
		return NULL;
	}
	/* A shared mapping is no loader's work, and may be of a device that minds being read. */
	if (!image && !mapping->is_shared)
		image = image_from_memory(pid, mapping, why);
	if (image)
		image->pid = pid;
	else if (!*why)
		*why = "its file is out of reach";
	return image;
}
