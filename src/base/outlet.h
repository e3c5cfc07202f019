/*
 * Buffered output to a descriptor. The first failure is reported, with its remedy; after that the
 * outlet drops what it is given.
 */
#ifndef STRATA_BASE_OUTLET_H
#define STRATA_BASE_OUTLET_H

#include <stdbool.h>

#include "base/buf.h"

enum { OUTLET_FULL = 64 << 10 }; /* Enough to be worth a write. */
enum { PRIVATE_FILE_MODE = 0600, PRIVATE_FOLDER_MODE = 0700 };

/* Rewrites what an outlet is about to write. Embed this first in its own struct. */
struct outlet_filter {
	/* The result is good until the next call. */
	const struct buf *(*apply)(struct outlet_filter *self, const char *bytes, size_t size);
};

struct outlet {
	struct buf buf;
	size_t written; /* How much of `buf` has been written already. */
	int fd;
	const char *name; /* For messages. */
	bool failed;
	struct outlet_filter *filter; /* Or NULL. */
};

/* Has `failed` run when any outlet fails. */
void outlet_on_failure(void (*failed)(void));
void outlet_fail(struct outlet *outlet, int error);

/* Has `prepare` run before any outlet writes, with the last byte that it will. */
void outlet_before_write(void (*prepare)(int fd, char last));

/*
 * Creates or opens `path` to write, above the standard descriptors. Returns a negative errno. A
 * private file is for its owner alone, even if it was there before.
 */
int outlet_open(const char *path, bool append, bool is_private);

/* What to do about a failure to open or write a file. */
const char *outlet_remedy(int error);

/* Writes all, and empties the buffer. */
void outlet_flush(struct outlet *outlet);

/* Writes the finished lines and leaves the buffer as it is, so it is safe amid appending. */
void outlet_write_lines(struct outlet *outlet);

/* Flushes it, frees the buffer, and closes the descriptor unless it is stderr. */
void outlet_close(struct outlet *outlet);

#endif
