/* The things that are probed: the stream's symbols, with what only the tracer needs of them. */
#ifndef STRATA_PROBE_PROBED_H
#define STRATA_PROBE_PROBED_H

#include "capture/symbols/image.h"
#include "event.h"
#include "registers.h"

struct probed {
	struct symbol symbol;                  /* A draft, without an id. */
	const struct symbol *shown;            /* The stream's, from the first call on. */
	struct image *image;                   /* NULL if what defines it is unknown. */
	const struct image_function *function; /* Of the function layer. */
	const char *linkage_name;              /* Of a library call. */
	struct slot_loans loans;
	uint64_t resolver;  /* Of an IFUNC, in the file. */
	bool is_unselected; /* It is watched only to learn whose code it shares. */
	bool shares_body; /* Its calls may be another function's, so DWARF's types do not apply. */
	bool is_explained;
	enum { LOOP_UNKNOWN, LOOP_NONE, LOOP_TO_ENTRY } loop;
	struct probed *next; /* With the same hash. */
};

/*
 * These copy `name`, and the second always gives the same one. They last as long as the image, so
 * an open call pins it, and so does any other module with a site that points to one.
 */
struct probed *probed_new(enum layer layer, enum abi abi, struct image *image, const char *name);
struct probed *probed_library_call(enum abi abi, struct image *image, const char *name);

/* It lasts as long as strata does. Reading DWARF is slow, so that waits for the first call. */
const struct symbol *probed_symbol(struct probed *probed);

/* Whether the function's own code jumps back to where its entry is watched. */
bool probed_loops_to_entry(struct probed *probed);

#endif
