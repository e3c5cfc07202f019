/* What an image offers to probe. Each is worked out once, whatever number of processes map it. */
#ifndef STRATA_PROBE_SURVEY_H
#define STRATA_PROBE_SURVEY_H

#include "capture/probe/site.h"

struct planned {
	uint64_t address; /* In the file. */
	struct probe probe;
	uint64_t semaphore; /* Of a USDT probe, or 0. */
};

struct survey {
	VEC(struct planned) probes;
	bool is_made;
};

/* The functions, points and USDT probes that the options select, and the sites with roles. */
const struct survey *survey_probes(struct image *image, bool is_main);

#endif
