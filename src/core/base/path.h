/* Paths as text. Nothing here looks at the file system. */
#ifndef STRATA_BASE_PATH_H
#define STRATA_BASE_PATH_H

#include "core/base/buf.h"

/* Appends the components of `path` to an absolute one, in which the root is "". */
void path_append(struct buf *whole, const char *path, size_t size);

/* The same, but keeps a ".." after a component that may be a link, or may not be there. */
void path_append_unresolved(struct buf *whole, const char *path);

/* What was appended, or "/". */
const char *path_finish(struct buf *whole);

/* The size of a link in /proc, without the mark that a removed file has there. */
size_t path_link_length(const char *link, size_t size);

/* Its last component. */
static inline const char *path_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

#endif
