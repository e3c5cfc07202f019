#include "capture/patch/stats.h"

#include <inttypes.h>
#include <stdlib.h>

#include "capture/probe/code.h"
#include "capture/ptrace/tracer.h"
#include "core/base/diag.h"

enum { SHOWN_MAX = 10, STOPS_MIN = 32 };

struct stopper {
	uint64_t stops, offset;
	const char *module, *what, *reason;
};

struct fast_counts fast_counts;

static struct map stoppers;

void stats_note_stop(struct task *task, uint64_t address, const char *what, const char *reason)
{
	if (!tracer.options->stats)
		return;

	const struct module *module = code_of(task) ? code_module_at(code_of(task), address) : NULL;
	struct stopper site = { .offset = module ? address - module->bias : 0,
				.module = module ? image_name(module->image) : NULL,
				.what = what,
				.reason = reason };
	uint64_t key = ((uintptr_t)site.module * 31 + (uintptr_t)what) * 1000003 + site.offset +
		       (uintptr_t)reason * 8191;
	struct stopper *stopper = map_get(&stoppers, key);

	if (!stopper)
		map_put(&stoppers, key, stopper = xmemdup(&site, sizeof site));
	stopper->stops++;
}

static int by_stops(const void *a, const void *b)
{
	const struct stopper *left = *(void *const *)a, *right = *(void *const *)b;

	return (left->stops < right->stops) - (left->stops > right->stops);
}

void stats_print(void)
{
	void **sorted = map_values(&stoppers);

	diag_warn("%" PRIu64 " system calls and %" PRIu64
		  " other calls took the fast path, through %" PRIu64 " patches",
		  fast_counts.syscalls, fast_counts.probes, fast_counts.patches);
	qsort(sorted, stoppers.count, sizeof *sorted, by_stops);
	for (size_t i = 0; i < MIN(stoppers.count, SHOWN_MAX); i++) {
		const struct stopper *site = sorted[i];

		if (site->stops >= STOPS_MIN && site->module)
			diag_warn("%10" PRIu64 " stops for %s at %s+%#" PRIx64 ": %s", site->stops,
				  site->what, site->module, site->offset, site->reason);
		else if (site->stops >= STOPS_MIN)
			diag_warn("%10" PRIu64 " stops for %s: %s", site->stops, site->what,
				  site->reason);
	}
	free(sorted);
}
