/*
 * A thread's files in /proc. Any of them may vanish, or be closed to us, at any time. A `tid` is an
 * id of our own namespace, but the ids within those files are not: see core/base/proc_id.h.
 */
#ifndef STRATA_BASE_PROC_H
#define STRATA_BASE_PROC_H

#include <dirent.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct proc_path {
	char text[64];
};

/* /proc/TID/ and then `format`. */
__attribute__((format(printf, 2, 3))) struct proc_path proc_path(pid_t tid, const char *format,
								 ...);

/* These two give "" if it can't be read. Each text lasts until its function's next call. */
__attribute__((format(printf, 2, 3))) char *proc_text(pid_t tid, const char *format, ...);
const char *proc_fd_target(pid_t tid, int fd);

/* The number after the first `key` in `text`, or 0. */
uint64_t proc_number(const char *text, const char *key, int base);

/* A field of /proc/TID/stat after the name, by its number in proc(5). 0 if it can't be read. */
uint64_t proc_stat_field(pid_t tid, int number);

/* The next entry whose name is a number, such as a descriptor. */
bool proc_next_number(DIR *folder, int *number);

/* The next entry of /proc or of a task folder that is in our namespace. */
bool proc_next_tid(DIR *folder, pid_t *tid);

/*
 * `tid`, unless it is a main thread that has exited ahead of others: then one of those. /proc shows
 * no memory, descriptors or root for such a main thread.
 */
pid_t proc_live_thread(pid_t tid);

#endif
