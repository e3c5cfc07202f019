/* A process's memory map, as /proc has it. */
#ifndef STRATA_SYMBOLS_MAPS_H
#define STRATA_SYMBOLS_MAPS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "core/base/alloc.h"

struct mapping {
	uint64_t start, end, offset;
	dev_t device;
	ino_t inode; /* 0 if no file is behind it. */
	bool is_writable, is_executable, is_shared;
	char *path; /* Without a removed file's mark; "[vdso]" and the like; "" if anonymous. */
};

/* By address. */
struct maps {
	VEC(struct mapping) all;
};

/* Overwrites `maps`. Returns 0 or a negative errno. `tid` may be any live thread of the process. */
int maps_read(struct maps *maps, pid_t tid);
void maps_free(struct maps *maps);

/* Takes " (deleted)" off the path of a mapping of code, unless it is part of the file's name. */
void mapping_drop_deleted_mark(struct mapping *mapping, pid_t tid);

/* Puts a copy of `mapping` in place of whatever it covers. Returns whether it covered anything. */
bool maps_insert(struct maps *maps, const struct mapping *mapping);

/*
 * Calls `visit` for each page of the mapping that the process has a copy of for itself, in memory
 * or in swap. Returns false if that can't be told.
 */
bool mapping_visit_own_pages(pid_t tid, const struct mapping *mapping,
			     void (*visit)(uint64_t address, void *context), void *context);

const struct mapping *maps_find(const struct maps *maps, uint64_t address);

#endif
