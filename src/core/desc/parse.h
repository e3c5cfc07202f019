/* Compiles the text of descriptions into tables. docs/descriptions.md defines the language. */
#ifndef STRATA_DESC_PARSE_H
#define STRATA_DESC_PARSE_H

#include "core/desc/tables.h"

struct source {
	const char *name; /* For messages. */
	const char *text;
	size_t size;
	/*
	 * Serves `use`, and returns false if there is no such file. Only built-in descriptions have
	 * it, and only they may describe system calls, name callbacks or extend what is already
	 * there.
	 */
	bool (*use)(struct tables *tables, const char *name);
};

struct parsed {
	char *error; /* "NAME:LINE:COLUMN: cause; remedy", which the caller frees, or NULL. */
	uint32_t last_function;
};

/* After an error, the declarations before it stand. */
struct parsed source_parse(struct tables *tables, const struct source *source);

/* Declares the types and constants that the language can't express. */
void primitives_declare(struct tables *tables);

#endif
