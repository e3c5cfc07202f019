/* The stage behind --count-by, --sum and --hist: it sorts calls into groups, and ranks those. */
#ifndef STRATA_REPORT_SUMMARY_TALLY_H
#define STRATA_REPORT_SUMMARY_TALLY_H

#include "core/base/alloc.h"
#include "core/base/writer.h"
#include "show/query/subject.h"

typedef VEC(struct selector) selectors;

struct tally_options {
	selectors keys;              /* --count-by */
	struct selector *sum, *hist; /* Or NULL. */
	const struct lens *lens;
	bool json;
	size_t top; /* How many groups text shows. */
	/* False at the exit of a call that is there only for those inside it. */
	bool (*counts)(const struct event *event);
};

/* It owns the writer's descriptor. */
struct consumer *tally_new(const struct tally_options *options, struct writer writer);

/* Asks for the captured data that it will need of an entry or exit, while the thread is stopped. */
void tally_gather(const struct tally_options *options, const struct event *event);

/* Prints what it has, and starts afresh. */
void tally_turn(struct consumer *self);

#endif
