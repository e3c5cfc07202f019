/*
 * Buffered output to a descriptor. The first failure is reported, with its remedy; after that the
 * writer drops what it is given.
 */
#ifndef STRATA_BASE_WRITER_H
#define STRATA_BASE_WRITER_H

#include <stdbool.h>

#include "core/base/buf.h"

enum { WRITER_FULL = 64 << 10 }; /* Enough to be worth a write. */
enum { PRIVATE_FILE_MODE = 0600, PRIVATE_FOLDER_MODE = 0700 };

/* Rewrites what a writer is about to write. Embed this first in its own struct. */
struct writer_filter {
	/* The result is good until the next call. */
	const struct buf *(*apply)(struct writer_filter *self, const char *bytes, size_t size);
};

struct writer {
	struct buf buf;
	size_t written; /* How much of `buf` has been written already. */
	int fd;
	const char *name; /* For messages. */
	bool failed;
	struct writer_filter *filter; /* Or NULL. */
};

/* Has `failed` run when any writer fails. */
void writer_on_failure(void (*failed)(void));
void writer_fail(struct writer *writer, int error);

/* Has `prepare` run before any writer writes, with the last byte that it will. */
void writer_before_write(void (*prepare)(int fd, char last));

/*
 * Creates or opens `path` to write, above the standard descriptors. Returns a negative errno. A
 * private file is for its owner alone, even if it was there before.
 */
int writer_open(const char *path, bool append, bool is_private);

/* What to do about a failure to open or write a file. */
const char *writer_remedy(int error);

/* Writes all, and empties the buffer. */
void writer_flush(struct writer *writer);

/* Writes the finished lines and leaves the buffer as it is, so it is safe amid appending. */
void writer_write_lines(struct writer *writer);

/* Flushes it, frees the buffer, and closes the descriptor unless it is stderr. */
void writer_close(struct writer *writer);

#endif
