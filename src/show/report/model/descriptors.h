/*
 * Tables of descriptors, and the open files that they refer to, shared as the kernel shares them.
 * Sockets, pipes and all else count as open files.
 */
#ifndef STRATA_REPORT_MODEL_DESCRIPTORS_H
#define STRATA_REPORT_MODEL_DESCRIPTORS_H

#include <stdbool.h>

#include "core/base/map.h"

enum { REPORT_SLOTS = 8 };

enum file_kind { FILE_PATH, FILE_SOCKET, FILE_PIPE, FILE_OTHER };

enum file_origin {
	ORIGIN_MADE,     /* By a call that was seen. */
	ORIGIN_RECEIVED, /* From another process, in a message or by pidfd_getfd. */
	ORIGIN_EARLIER,  /* Inherited, open before the attach, or made by an unseen call. */
};

struct open_file {
	enum file_kind kind;
	enum file_origin origin;
	/* As /proc last had it: "/etc/passwd", "socket:[71]", "anon_inode:[eventfd]"; or "?". */
	char *name;
	unsigned references;
	void *notes[REPORT_SLOTS]; /* NULL at first. */
};

struct descriptor {
	int fd;
	bool closes_on_exec;
	bool is_inherited; /* It came with a copy of the table, as at fork. */
	struct open_file *file;
	uint64_t notes[REPORT_SLOTS]; /* 0 at first. They are copied with the table. */
};

struct file_watcher {
	void (*drop)(struct file_watcher *self, struct open_file *file);
};

struct descriptors {
	struct map by_fd; /* Of struct descriptor. */
	unsigned references;
	struct file_watcher *watcher;
};

/* It has no reference yet. `link` is what /proc has, or NULL if that is not known. */
struct open_file *open_file_new(const char *link, enum file_origin origin);
void open_file_release(struct open_file *file, struct file_watcher *watcher);

struct descriptors *descriptors_new(struct file_watcher *watcher);
struct descriptors *descriptors_copy(const struct descriptors *table);
void descriptors_release(struct descriptors *table);

/* NULL if none is known. */
static inline struct descriptor *descriptors_get(const struct descriptors *table, int fd)
{
	return map_get(&table->by_fd, (uint32_t)fd);
}

/* Closes what `fd` was before. */
struct descriptor *descriptors_put(struct descriptors *table, int fd, struct open_file *file);

/*
 * The descriptor that a call has just used, whose link in /proc was `link` or is unknown. The link
 * overrules the table. NULL if neither knows of it.
 */
struct descriptor *descriptors_learn(struct descriptors *table, int fd, const char *link);

void descriptors_close(struct descriptors *table, int fd);
void descriptors_close_range(struct descriptors *table, uint32_t first, uint32_t last,
			     bool only_on_exec);
void descriptors_exec(struct descriptors *table);

#endif
