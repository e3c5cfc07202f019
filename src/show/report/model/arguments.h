/*
 * A call's decoded values as a flat list, so that a report reads them by the names that JSON has
 * for them, in any ABI. Flags are one constant, as in show/decode/fields.h.
 */
#ifndef STRATA_REPORT_MODEL_ARGUMENTS_H
#define STRATA_REPORT_MODEL_ARGUMENTS_H

#include "core/base/alloc.h"
#include "core/base/buf.h"
#include "event.h"
#include "show/decode/sink.h"
#include "show/decode/style.h"

struct argument {
	const char *top;  /* The argument that it is, or is within; "ret" for the result. */
	const char *name; /* The innermost name. An array's elements have the array's. */
	enum value_kind kind;
	uint8_t format;
	bool is_cut;
	int64_t number;
	/*
	 * Data, a constant's name, or a descriptor's path without the mark of a removed file. A NUL
	 * follows it. Else NULL.
	 */
	const char *text;
	size_t size;
	size_t offset; /* Of `text` in `texts`. */
};

/* All zero is empty. */
struct arguments {
	VEC(struct argument) list;
	struct buf texts;
};

/* Replaces the list. At exit it has the outputs and the result too. */
void arguments_read(struct arguments *arguments, const struct style *style, struct call *call,
		    enum phase phase);

/* Whether it goes by `name`: "flags" at any depth, or "how.flags" within that argument. */
bool argument_is(const struct argument *argument, const char *name);

/* The first of that name, or NULL. */
const struct argument *arguments_find(const struct arguments *arguments, const char *name);
int64_t arguments_number(const struct arguments *arguments, const char *name, int64_t otherwise);
const char *arguments_text(const struct arguments *arguments, const char *name);

/* Whether `part` is in the name of some constant or flag. */
bool arguments_have_constant(const struct arguments *arguments, const char *part);

static inline bool argument_is_descriptor(const struct argument *argument)
{
	return argument->kind == VALUE_NUMBER &&
	       (argument->format == NUMBER_FD || argument->format == NUMBER_DIRFD);
}

static inline bool argument_is_path(const struct argument *argument)
{
	return argument->kind == VALUE_DATA && argument->format == DATA_PATH;
}

#endif
