#include "show/report/model/descriptors.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/alloc.h"
#include "core/base/text.h"

static const char unknown[] = "?";

static enum file_kind kind_of(const char *link)
{
	if (link[0] == '/' && !starts_with(link, "/memfd:"))
		return FILE_PATH;
	if (starts_with(link, "socket:"))
		return FILE_SOCKET;
	return starts_with(link, "pipe:") ? FILE_PIPE : FILE_OTHER;
}

static void open_file_name(struct open_file *file, const char *link)
{
	free(file->name);
	file->name = xstrdup(link);
	file->kind = kind_of(link);
}

struct open_file *open_file_new(const char *link, enum file_origin origin)
{
	struct open_file *file = xcalloc(1, sizeof *file);

	file->origin = origin;
	open_file_name(file, link ? link : unknown);
	return file;
}

void open_file_release(struct open_file *file, struct file_watcher *watcher)
{
	if (--file->references)
		return;
	watcher->drop(watcher, file);
	free(file->name);
	free(file);
}

struct descriptors *descriptors_new(struct file_watcher *watcher)
{
	return xmemdup(&(struct descriptors){ .references = 1, .watcher = watcher },
		       sizeof(struct descriptors));
}

struct descriptors *descriptors_copy(const struct descriptors *table)
{
	struct descriptors *copy = descriptors_new(table->watcher);

	MAP_FOR_EACH (entry, &table->by_fd) {
		struct descriptor *descriptor = xmemdup(entry->value, sizeof *descriptor);

		descriptor->is_inherited = true;
		descriptor->file->references++;
		map_put(&copy->by_fd, entry->key, descriptor);
	}
	return copy;
}

void descriptors_release(struct descriptors *table)
{
	if (--table->references)
		return;
	descriptors_close_range(table, 0, UINT32_MAX, false);
	map_free(&table->by_fd);
	free(table);
}

struct descriptor *descriptors_put(struct descriptors *table, int fd, struct open_file *file)
{
	struct descriptor *descriptor = xcalloc(1, sizeof *descriptor);

	descriptor->fd = fd;
	descriptor->file = file;
	file->references++;
	descriptors_close(table, fd);
	map_put(&table->by_fd, (uint32_t)fd, descriptor);
	return descriptor;
}

struct descriptor *descriptors_learn(struct descriptors *table, int fd, const char *link)
{
	struct descriptor *known = descriptors_get(table, fd);
	struct open_file *file = known ? known->file : NULL;

	if (!link || (file && strcmp(file->name, link) == 0))
		return known;

	/* A file may be renamed while it is open. Nothing else changes its link. */
	if (file &&
	    (strcmp(file->name, unknown) == 0 || (file->name[0] == '/' && link[0] == '/'))) {
		open_file_name(file, link);
		return known;
	}
	return descriptors_put(table, fd, open_file_new(link, ORIGIN_EARLIER));
}

void descriptors_close(struct descriptors *table, int fd)
{
	struct descriptor *descriptor = map_remove(&table->by_fd, (uint32_t)fd);

	if (descriptor)
		open_file_release(descriptor->file, table->watcher);
	free(descriptor);
}

void descriptors_close_range(struct descriptors *table, uint32_t first, uint32_t last,
			     bool only_on_exec)
{
	void **all = map_values(&table->by_fd);

	for (void **each = all; *each; each++) {
		struct descriptor *descriptor = *each;

		if ((uint32_t)descriptor->fd < first || (uint32_t)descriptor->fd > last)
			continue;
		if (only_on_exec)
			descriptor->closes_on_exec = true;
		else
			descriptors_close(table, descriptor->fd);
	}
	free(all);
}

void descriptors_exec(struct descriptors *table)
{
	void **all = map_values(&table->by_fd);

	for (void **each = all; *each; each++) {
		const struct descriptor *descriptor = *each;

		if (descriptor->closes_on_exec)
			descriptors_close(table, descriptor->fd);
	}
	free(all);
}
