/* --since, --until and --only-pid: the stage that keeps a stretch of time, and some threads. */
#ifndef STRATA_FILTER_WINDOW_H
#define STRATA_FILTER_WINDOW_H

#include "event.h"
#include "show/decode/style.h"
#include "show/filter/files.h"

enum bound_kind { BOUND_NONE, BOUND_OFFSET, BOUND_OF_DAY, BOUND_UNIX };

/* A time since the start of the run, since midnight, or since 1970. */
struct bound {
	enum bound_kind kind;
	uint64_t time_ns;
};

/* All zero is no filter. Both ends are inside the window. */
struct window_options {
	struct bound since, until;
	VEC(int32_t) ids; /* Of processes or threads. */
	/* Runs when nothing more can be passed on, after EVENT_END was. May be NULL. */
	void (*closed)(void);
};

static inline bool window_is_active(const struct window_options *options)
{
	return options->since.kind || options->until.kind || options->ids.count;
}

/* What later stages will ask of a call whose entry they get late, and the run's time zone. */
struct window_needs {
	const struct style *style;
	const struct files *files;
	const int32_t *utc_offset; /* Seconds east of UTC, kept up to date by an earlier stage. */
};

/* `next` itself, if nothing would be dropped. */
struct consumer *window_new(const struct window_options *options, struct window_needs needs,
			    struct consumer *next);

#endif
