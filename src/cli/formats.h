/* The formats of --format. To add one, add its row in formats.c. */
#ifndef STRATA_CLI_FORMATS_H
#define STRATA_CLI_FORMATS_H

#include "cli/options/values.h"
#include "event.h"
#include "show/format/options.h"

enum format_trait {
	FORMAT_TEXTUAL = 1 << 0, /* Lines for people: it has colour, and a file for each thread. */
	FORMAT_GRAPH = 1 << 1,   /* Calls are nested, even if all are system calls. */
	FORMAT_JSON = 1 << 2,    /* A summary is JSON too. */
	FORMAT_WHOLE_FILE = 1 << 3, /* Nothing else may be written before, amid or after it. */
	FORMAT_BINARY = 1 << 4,
	FORMAT_FOLDER = 1 << 5, /* -o names a folder, and the descriptor is that folder's. */
	FORMAT_TOTALS = 1 << 6, /* It has sums, and no single calls or their arguments. */
};

struct format {
	const char *name;
	/* The stage owns `fd`, and closes it at EVENT_END. */
	struct consumer *(*create)(const struct output_options *options, int fd);
	unsigned traits;
};

/* The first is the default. */
extern const struct format formats[];

/* Whether it is another tool's format, in which strata's lines and tables have no place. */
static inline bool format_is_export(const struct format *format)
{
	return !(format->traits & (FORMAT_TEXTUAL | FORMAT_JSON));
}

/* Fails with a message if there is none of that name. */
const struct format *format_named(struct given given);

#endif
