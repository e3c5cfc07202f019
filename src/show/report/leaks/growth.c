#include "show/report/leaks/growth.h"

#include <stdlib.h>

static void snapshots_thin(struct growth *growth)
{
	for (size_t i = 1; i < SNAPSHOTS_MAX; i++) {
		if (i % 2)
			free(growth->snapshots[i].items);
		else
			growth->snapshots[i / 2] = growth->snapshots[i];
		growth->snapshots[i] = (levels){ 0 };
	}
	growth->shift++;
}

void growth_add(struct growth *growth, uint32_t origin, uint64_t bytes)
{
	VEC_REACH(&growth->now, origin);
	growth->now.items[origin] += bytes;
	if (++growth->changes >> growth->shift == SNAPSHOTS_MAX)
		snapshots_thin(growth);
	if (growth->changes % (UINT64_C(1) << growth->shift) == 0)
		VEC_COPY(&growth->snapshots[growth->changes >> growth->shift], &growth->now);
}

static uint64_t level_of(const levels *all, uint32_t origin)
{
	return origin < all->count ? all->items[origin] : 0;
}

uint64_t growth_of(const struct growth *growth, uint32_t origin)
{
	uint64_t now = level_of(&growth->now, origin), peak = 0;

	for (size_t i = 0; i <= growth->changes / 2 >> growth->shift; i++)
		peak = MAX(peak, level_of(&growth->snapshots[i], origin));
	return now - MIN(now, peak);
}

void growth_free(struct growth *growth)
{
	free(growth->now.items);
	for (size_t i = 0; i < SNAPSHOTS_MAX; i++)
		free(growth->snapshots[i].items);
}
