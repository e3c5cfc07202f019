#include "fast/hop.h"

struct hop_area *hop_area_at(const struct agent *agent, uint64_t address)
{
	VEC_FOR_EACH (area, &agent->hop_areas)
		if (address - area->start < HOP_AREA_SIZE)
			return area;
	return NULL;
}

uint64_t hop_site_at(const struct task *task, uint64_t ip)
{
	const struct hop_area *area = hop_area_at(agent_of(task), ip);

	if (area)
		VEC_FOR_EACH (hop, &area->hops)
			if (hop->address == ip)
				return hop->site;
	return 0;
}
