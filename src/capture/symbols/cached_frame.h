/*
 * A *cached frame* is all that a stack needs to know of one address in a process, worked out once.
 */
#ifndef STRATA_SYMBOLS_CACHED_FRAME_H
#define STRATA_SYMBOLS_CACHED_FRAME_H

#include "capture/symbols/ehframe.h"
#include "capture/symbols/rules.h"
#include "core/base/buf.h"
#include "frame_table.h"

struct cached_frame {
	char *folded_name; /* If several functions share its code, or NULL. */
	struct buf frames; /* In the form of core/event/stack.h: inlined ones, then its own. */
	uint64_t pc;       /* An address inside the instruction whose rules apply. */
	uint64_t bias;
	struct mapping mapping;
	struct image *image;             /* NULL unless it has been read for this frame. */
	const struct frame_rules *rules; /* NULL if the walk ends here. */
	const struct fde *fde;           /* Where the rules are from, if from .eh_frame. */
	const char *cut;                 /* Why it ends, unless this is the outermost frame. */

	/*
	 * For allocation sites: where in `frames` the program's own begin, and the wrapper before
	 * them.
	 */
	size_t own_at, wrapper_at;
	bool is_named;
};

struct cached_frame_query {
	enum abi abi;
	const struct mapping *mapping; /* That holds the instruction. */
	struct image *image; /* Of the mapping, or NULL. It must outlast the cached frame. */
	uint64_t ip;
	enum arrival arrival;
	bool with_source_lines;
	bool for_allocation_sites;
};

struct cached_frame *cached_frame_new(const struct cached_frame_query *query);
void cached_frame_free(struct cached_frame *cached);

#endif
