/* -P and -e trace-fds: which system calls concern certain files. */
#ifndef STRATA_FILTER_FILES_H
#define STRATA_FILTER_FILES_H

#include "core/base/fdset.h"
#include "event.h"

struct path_pattern {
	char *text;
	bool is_glob, is_tree;
};

/* All zero is no filter. */
struct files {
	bool is_active;
	struct fdset fds;
	VEC(struct path_pattern) patterns;
};

/*
 * Adds a path as the user wrote it, as it is from the root, and as its links resolve. Returns the
 * last, or NULL if it is the same as the first.
 */
const char *files_add_path(struct files *files, const char *path);

/* For a system call, at its entry. */
bool files_concern(const struct files *files, struct call *call);

#endif
