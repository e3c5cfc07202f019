/*
 * A call's decoded values, by name.
 *
 * Every value has a path, the one that leads to it in JSON: `pathname`, `addr.sin_port`, `argv[1]`,
 * `fds[0].revents`. The result is `ret`, and the notes on it are under `notes`. A path that leaves
 * out an index means every element. Flags are one value. A number that the call changed is its new
 * value, and the old one is under `before`.
 */
#ifndef STRATA_DECODE_FIELDS_H
#define STRATA_DECODE_FIELDS_H

#include "core/base/buf.h"
#include "event.h"
#include "show/decode/sink.h"
#include "show/decode/style.h"

/* A member's name, or without one an element's index. */
struct field_step {
	const char *name;
	uint64_t index;
};

/* A value that holds no others. It is good only while it is being visited. */
struct field_leaf {
	/*
	 * Flags come as a VALUE_CONSTANT whose name is "O_RDONLY|O_CLOEXEC". A VALUE_MORE stands
	 * for the rest of the struct or array that the steps lead to.
	 */
	const struct value *value;
	bool is_flags;
	const struct field_step *steps;
	unsigned depth;
};

/* Embed this first in a visitor's own struct. */
struct field_visitor {
	void (*visit)(struct field_visitor *self, const struct field_leaf *leaf);
};

/*
 * Visits the values of a call that has come as far as `phase`. At AT_ENTRY an output is a mere
 * address. A failed system call has a `ret` of -1. Strings and arrays are cut as `style` says.
 */
void fields_visit(const struct style *style, struct call *call, enum phase phase,
		  struct field_visitor *visitor);

/* As fields_visit, but only within the argument (or `ret`, or `notes`) that `path` starts with. */
void fields_visit_near(const struct style *style, struct call *call, enum phase phase,
		       const char *path, struct field_visitor *visitor);

enum path_match {
	PATH_APART,
	PATH_EXACT,
	PATH_BEYOND, /* The path goes on inside the leaf, which matters if that was not read. */
	PATH_WITHIN, /* The leaf is a member of the struct that the path leads to. */
};

/* What follows `name` in a path that starts with that step, or NULL. */
const char *field_path_after(const char *path, const char *name);

/* Whether what is at `path` is settled only at the call's exit. */
bool field_awaits_exit(struct call *call, const char *path);

enum path_match field_path_match(const char *path, const struct field_leaf *leaf);

#endif
