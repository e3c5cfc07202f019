/* Parses /proc/PID/maps, by hand: it is read again after every change to a process's libraries. */
#include "capture/symbols/maps.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "core/base/buf.h"
#include "core/base/path.h"
#include "core/base/proc.h"

enum { READ_SIZE = 16384 };

static int read_whole(const char *path, struct buf *text)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), error = 0;

	if (fd < 0)
		return -errno;
	for (ssize_t got; !error && (got = read(fd, buf_room(text, READ_SIZE), READ_SIZE));) {
		if (got > 0)
			text->size += got;
		else if (errno != EINTR)
			error = -errno;
	}
	close(fd);
	return error;
}

/* A number and the one character that ends it. */
static uint64_t take_number(char **next, int base)
{
	uint64_t value = strtoull(*next, next, base);

	*next += **next != '\0';
	return value;
}

static char *path_from(const char *text)
{
	static const char newline[] = "\\012";
	char *path = xstrdup(text);

	for (char *at = path; (at = strstr(at, newline));) {
		const char *rest = at + strlen(newline);

		*at++ = '\n';
		memmove(at, rest, strlen(rest) + 1);
	}
	return path;
}

static void add_line(struct maps *maps, char *next)
{
	struct mapping mapping = { 0 };

	mapping.start = take_number(&next, 16);
	mapping.end = take_number(&next, 16);

	const char *modes = strsep(&next, " ");

	if (!next || strlen(modes) < 4)
		return;
	mapping.is_writable = modes[1] == 'w';
	mapping.is_executable = modes[2] == 'x';
	mapping.is_shared = modes[3] == 's';
	mapping.offset = take_number(&next, 16);

	unsigned device_major = take_number(&next, 16), device_minor = take_number(&next, 16);

	mapping.device = makedev(device_major, device_minor);
	mapping.inode = take_number(&next, 10);
	mapping.path = path_from(next + strspn(next, " "));

	/* A map that changes between two reads can repeat a range; the later word holds. */
	while (maps->all.count && maps->all.items[maps->all.count - 1].end > mapping.start)
		free(maps->all.items[--maps->all.count].path);
	VEC_PUSH(&maps->all, mapping);
}

static bool leads_to(const char *path, const struct mapping *mapping)
{
	struct stat status;

	/* The devices are not compared, since stat and maps disagree on Btrfs and overlays. */
	return lstat(path, &status) == 0 && status.st_ino == mapping->inode;
}

/* Whether the path ends as a removed file's does, and yet is the file's name. */
static bool has_own_mark(const struct mapping *mapping, pid_t tid)
{
	size_t size = strlen(mapping->path);

	if (!mapping->is_executable || path_link_length(mapping->path, size) == size)
		return false;

	char *in_root = xasprintf("%s%s", proc_path(tid, "root").text, mapping->path);
	bool is_there = leads_to(in_root, mapping) || leads_to(mapping->path, mapping);

	free(in_root);
	return is_there;
}

static void mark_drop(struct mapping *mapping)
{
	mapping->path[path_link_length(mapping->path, strlen(mapping->path))] = '\0';
}

void mapping_drop_deleted_mark(struct mapping *mapping, pid_t tid)
{
	if (!has_own_mark(mapping, tid))
		mark_drop(mapping);
}

/* Only files of code are looked up, and their other mappings follow. */
static void marks_drop(struct maps *maps, pid_t tid)
{
	VEC(const struct mapping *) named = { 0 };

	VEC_FOR_EACH (mapping, &maps->all)
		if (has_own_mark(mapping, tid))
			VEC_PUSH(&named, mapping);
	VEC_FOR_EACH (mapping, &maps->all) {
		bool keeps = false;

		VEC_FOR_EACH (code, &named)
			keeps |= (*code)->inode == mapping->inode &&
				 !strcmp((*code)->path, mapping->path);
		if (!keeps)
			mark_drop(mapping);
	}
	free(named.items);
}

int maps_read(struct maps *maps, pid_t tid)
{
	struct buf text = { 0 };

	*maps = (struct maps){ 0 };

	int error = read_whole(proc_path(tid, "maps").text, &text);

	buf_char(&text, '\0');
	for (char *rest = text.bytes; !error && rest;)
		add_line(maps, strsep(&rest, "\n"));
	buf_free(&text);
	marks_drop(maps, tid);
	return error;
}

void maps_free(struct maps *maps)
{
	VEC_FOR_EACH (mapping, &maps->all)
		free(mapping->path);
	free(maps->all.items);
	*maps = (struct maps){ 0 };
}

static void add_part(struct maps *maps, struct mapping mapping, uint64_t start, uint64_t end)
{
	if (start >= end)
		return;
	mapping.offset += start - mapping.start;
	mapping.start = start;
	mapping.end = end;
	mapping.path = xstrdup(mapping.path);
	VEC_PUSH(&maps->all, mapping);
}

bool maps_insert(struct maps *maps, const struct mapping *mapping)
{
	struct maps fresh = { 0 };
	bool covers = false;

	VEC_FOR_EACH (old, &maps->all) {
		covers |= old->start < mapping->end && mapping->start < old->end;
		add_part(&fresh, *old, old->start, MIN(old->end, mapping->start));
	}
	add_part(&fresh, *mapping, mapping->start, mapping->end);
	VEC_FOR_EACH (old, &maps->all)
		add_part(&fresh, *old, MAX(old->start, mapping->end), old->end);
	maps_free(maps);
	*maps = fresh;
	return covers;
}

const struct mapping *maps_find(const struct maps *maps, uint64_t address)
{
	size_t low = 0, high = maps->all.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct mapping *mapping = &maps->all.items[middle];

		if (address < mapping->start)
			high = middle;
		else if (address >= mapping->end)
			low = middle + 1;
		else
			return mapping;
	}
	return NULL;
}

/* Bits of an entry in /proc/PID/pagemap. */
static bool page_is_own(uint64_t entry)
{
	enum { OF_FILE = 61, SWAPPED, PRESENT };

	return (entry >> PRESENT & 1 || entry >> SWAPPED & 1) && !(entry >> OF_FILE & 1);
}

bool mapping_visit_own_pages(pid_t tid, const struct mapping *mapping,
			     void (*visit)(uint64_t address, void *context), void *context)
{
	uint64_t page_size = getpagesize(), entries[512], page = mapping->start / page_size;
	int fd = open(proc_path(tid, "pagemap").text, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return false;
	for (size_t count; (count = MIN(mapping->end / page_size - page, ARRAY_LENGTH(entries)));
	     page += count) {
		ssize_t size = (ssize_t)(count * sizeof *entries);

		if (pread(fd, entries, size, (off_t)(page * sizeof *entries)) != size)
			break;
		for (size_t i = 0; i < count; i++)
			if (page_is_own(entries[i]))
				visit((page + i) * page_size, context);
	}
	close(fd);
	return page == mapping->end / page_size;
}
