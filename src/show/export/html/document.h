/* All that the page shows of a run, and the writing of the page. */
#ifndef STRATA_EXPORT_HTML_DOCUMENT_H
#define STRATA_EXPORT_HTML_DOCUMENT_H

#include "core/base/writer.h"
#include "show/export/html/slices.h"
#include "show/export/tree.h"

/* One thread. */
struct track {
	int32_t pid, tid;
	uint64_t start_ns, end_ns;
	char *name;    /* Untrusted, or NULL. */
	char *command; /* The command line of its last exec, or NULL. */
	bool has_whole_command;
};

/* What slices are called, with the totals of all of them, kept or not. */
struct slice_name {
	char *text;       /* Untrusted. */
	char *module;     /* Untrusted, or NULL. */
	const char *mark; /* "signal", "exit" or "lost"; NULL for a call. */
	enum layer layer;
	uint64_t calls, errors, longest_ns, self_ns;
	uint64_t total_ns; /* Of recursive calls, only the outermost counts. */
	uint64_t running;  /* How many of its calls are on a thread now. */
};

struct document {
	uint64_t wall_ns, duration_ns;
	VEC(struct track) tracks;
	VEC(struct slice_name) names;
	struct slices slices;
	struct tree *tree;
};

void document_write(const struct document *document, struct writer *writer);
void document_free(struct document *document);

#endif
