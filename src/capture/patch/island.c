#include "capture/patch/island.h"

struct island_area *island_area_at(const struct agent *agent, uint64_t address)
{
	VEC_FOR_EACH (area, &agent->island_areas)
		if (address - area->start < area->size)
			return area;
	return NULL;
}

uint64_t island_site_at(const struct task *task, uint64_t ip)
{
	const struct island_area *area = island_area_at(agent_of(task), ip);

	if (area)
		VEC_FOR_EACH (island, &area->islands)
			if (island->address == ip)
				return island->site;
	return 0;
}
