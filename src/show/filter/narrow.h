/* The stage that drops events, and passes on a stream that is as well formed as the one it got. */
#ifndef STRATA_FILTER_NARROW_H
#define STRATA_FILTER_NARROW_H

#include "core/base/nameset.h"
#include "core/desc/syscalls.h"
#include "event.h"
#include "show/decode/style.h"
#include "show/filter/files.h"

struct condition;
struct lens;

enum status {
	STATUS_SUCCESSFUL = 1 << 0,
	STATUS_FAILED = 1 << 1,
	STATUS_UNFINISHED = 1 << 2,
	STATUS_UNAVAILABLE = 1 << 3,
	STATUS_DETACHED = 1 << 4,
	STATUS_ALL = (1 << 5) - 1,
};

struct narrow_options {
	/* For a producer that does not select calls itself. A layer without a set is dropped. */
	bool selects;
	const struct syscall_set *syscalls; /* If not NULL, it applies even without `selects`. */
	struct nameset *names[LAYER_COUNT];

	struct nameset *within;  /* --within, or NULL. */
	uint32_t depth;          /* --depth: how many levels are kept. */
	uint64_t min_time_ns;    /* --min-time */
	unsigned statuses;       /* -e status: enum status. */
	uint64_t signals;        /* -e signal */
	struct files files;      /* -P, -e trace-fds */
	struct condition *where; /* --where, or NULL. */
	const struct lens *lens;
	bool whole_lines; /* A call is passed on when it ends, or when one inside it does. */
};

/* Whether a call that has ended passes --min-time and -e status. */
bool narrow_admits_outcome(const struct narrow_options *options, struct call *call);

/*
 * `next` itself, if nothing would be dropped. `style` covers the captured data that `next` will
 * want of a call that is held back.
 */
struct consumer *narrow_new(const struct narrow_options *options, const struct style *style,
			    struct consumer *next);

#endif
