/*
 * An ATTRIBUTE_LOOKUP: where a path leads for the thread that gave it, and what the kernel meets on
 * the way. The question has the path. The answer is a list of steps, each a byte for its kind and
 * two strings. All paths in it are named as /proc names open files to strata, so those of a process
 * in a chroot begin with its root.
 */
#ifndef STRATA_EVENT_LOOKUP_H
#define STRATA_EVENT_LOOKUP_H

#include <limits.h>

#include "core/base/buf.h"
#include "core/base/cursor.h"

enum lookup_flag {
	LOOKUP_FOLLOWS = 1 << 0,    /* A link is followed even as the last component. */
	LOOKUP_IN_ROOT = 1 << 1,    /* The dirfd is the root too, as for RESOLVE_IN_ROOT. */
	LOOKUP_EXECUTES = 1 << 2,   /* The file's interpreters are looked up after it. */
	LOOKUP_OF_PROGRAM = 1 << 3, /* It starts at the file that the process runs. */
	LOOKUP_MOUNTS = 1 << 4,     /* The call may mount a file system. */
};

struct lookup_question {
	int dirfd;
	unsigned flags;
	char path[PATH_MAX];
};

/* Saved files hold these numbers: only append. */
enum step_kind {
	STEP_ROOT,   /* The thread's root. It comes first. */
	STEP_LINK,   /* A symbolic link that was followed. The second string is its text. */
	STEP_FOLDER, /* A folder that was left by "..". */
	STEP_ENTRY,  /* The last component, if that is a link that is then followed. */
	/* Each of these ends a path: first the one that was given, then those of interpreters. */
	STEP_FOUND,
	STEP_MISSING,
	STEP_UNKNOWN, /* strata could not go on, so the rest of the path is as it was given. */
};

struct step {
	enum step_kind kind;
	const char *path, *text;
};

static inline void step_add(struct buf *out, enum step_kind kind, const char *path,
			    const char *text)
{
	buf_printf(out, "%c%s%c%s%c", kind, path, '\0', text, '\0');
}

static inline bool step_next(struct cursor *in, struct step *step)
{
	uint64_t kind;

	if (!cursor_uint(in, 1, &kind) || kind > STEP_UNKNOWN)
		return false;
	step->kind = kind;
	return cursor_string(in, &step->path) && cursor_string(in, &step->text);
}

#endif
