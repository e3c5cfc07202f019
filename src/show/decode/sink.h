/*
 * What decoding sends, and whoever shows or tests a call receives: values with their meaning,
 * nested in groups. A sink chooses all the punctuation.
 */
#ifndef STRATA_DECODE_SINK_H
#define STRATA_DECODE_SINK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/desc/tables.h"
#include "core/event/captured.h"

enum value_kind {
	VALUE_NUMBER,     /* number, in a number_format. A descriptor may have its path in bytes. */
	VALUE_WIDE,       /* A 128-bit number in bytes; signed or not by its format. */
	VALUE_REAL,       /* real, from `size` bytes. */
	VALUE_CONSTANT,   /* name, which stands for number. */
	VALUE_DATA,       /* bytes, in a data_format. */
	VALUE_UNREADABLE, /* The address in number, and the error. */
	VALUE_MORE, /* What is left out of a group; with an error, from the address in number. */
	VALUE_UNKNOWN,
};

struct value {
	enum value_kind kind;
	uint8_t format;
	bool is_cut;
	/* A descriptor's path ends in " (deleted)", which is part of its name. */
	bool has_own_mark;
	bool is_group; /* An id is that of a process group or a session, so it has no name. */
	int error;     /* As in struct view. */
	uint64_t number;
	union {
		const char *name; /* Safe to show as it is. */
		const uint8_t *bytes;
		const long double *real;
	};
	size_t size;
	const struct view
		*detail; /* A descriptor's ATTRIBUTE_FD_DETAIL or an ATTRIBUTE_PID, or NULL. */
	const struct view *pidfd_target; /* With -Y, the ATTRIBUTE_PID of what a pidfd refers to. */
};

enum group_kind {
	GROUP_STRUCT,
	GROUP_ARRAY,
	GROUP_FLAGS,
	GROUP_SET,
	GROUP_SET_EXCEPT, /* All but these. */
	GROUP_WRAP,       /* One value, which text puts between `before` and `after`. */
	GROUP_FORMULA,    /* Named values, which text joins with sink_glue alone. */
	GROUP_CHANGE,     /* The values "before" and "after". */
	GROUP_VARARGS,
	GROUP_NOTES,
	GROUP_ARGUMENTS, /* Never sent: a sink starts in it. */
};

struct group {
	enum group_kind kind;
	const char *before, *after; /* For text, or NULL. */
	uint64_t number;            /* What flags stand for. */
};

/* Groups never nest deeper. */
enum { GROUP_DEPTH_MAX = 256 };

/* Embed this first in a sink's own struct. */
struct sink {
	/* Names the next value or group. `traits` are field_traits. */
	void (*key)(struct sink *self, const char *name, unsigned traits);
	void (*value)(struct sink *self, const struct value *value);
	void (*open)(struct sink *self, const struct group *group);
	void (*close)(struct sink *self, const struct group *group);
	/*
	 * Adds safe text that only a person needs, as a comment on the last value or else as it is.
	 * Only text has this, and only a sink that has it is spared the fields that need -v.
	 */
	void (*glue)(struct sink *self, const char *text, bool is_comment);
	/* How many bytes it has written. NULL if it writes none. */
	size_t (*size)(const struct sink *self);
};

#endif
