/*
 * What conditions and aggregates look at: a call's decoded values (see show/decode/fields.h), and
 * the common fields that every call has. An argument that is named like a common field is
 * `args.NAME`. A descriptor has a `path`.
 */
#ifndef STRATA_QUERY_SUBJECT_H
#define STRATA_QUERY_SUBJECT_H

#include "show/decode/fields.h"

enum field_source {
	SOURCE_ERRNO,
	SOURCE_DUR,
	SOURCE_NAME,
	SOURCE_LAYER,
	SOURCE_MODULE,
	SOURCE_COMM,
	SOURCE_PID,
	SOURCE_TID,
	SOURCE_DECODED,
};

extern const char *const source_names[SOURCE_DECODED];

/* A field as the user named it. */
struct selector {
	enum field_source source;
	char *path;
	char *descriptor; /* If the path ends in ".path", what is before that. */
	size_t column;    /* Where `path` stands in the user's text. */
	uint32_t reach;   /* How many bytes of a string are of interest. */
	bool was_found;   /* In some call. */
	bool is_argument; /* It was named with `args.`. */
};

/* How calls are looked at. */
struct lens {
	uint32_t string_limit; /* -s: no less is looked at. */
	uint32_t saved_limit;  /* What a loaded run is sure to have of a string; 0 if live. */
	const char *(*thread_name)(int32_t tid); /* NULL if it is not known. */
};

/* The bytes of `text` that make up a field's name; 0 if it starts with none. */
size_t selector_length(const char *text);
struct selector selector_new(const char *text, size_t column, size_t length);
void selector_free(struct selector *selector);

static inline bool selector_is_word(const struct selector *selector)
{
	return selector->source >= SOURCE_NAME && selector->source <= SOURCE_COMM;
}

/* Whether the value is not known yet at the call's entry. */
bool selector_awaits_exit(const struct selector *selector, struct call *call);

/* Embed this first in a reader's own struct. */
struct subject_reader {
	/* `is_part` if the field is a struct, and the value one of its members. */
	void (*read)(struct subject_reader *self, const struct value *value, bool is_flags,
		     bool is_part);
	bool is_incomplete; /* Set if there are more values, which were not captured. */
};

/*
 * Reads the field of the event's call, as far as that has come by `phase`. With no reader, it only
 * asks for the captured data.
 */
void selector_read(struct selector *selector, const struct lens *lens, const struct event *event,
		   enum phase phase, struct subject_reader *reader);

/* False if it is no number. */
bool value_as_real(const struct value *value, long double *real);

/* Whether two constants may be of one enum or set of flags: O_CREAT and O_EXCL, not MAP_FIXED. */
bool constants_are_kin(const char *wanted, const char *found);

#endif
