#include "capture/probe/allocation_site.h"

#include "capture/probe/attributes.h"
#include "capture/probe/site.h"
#include "capture/ptrace/tracer.h"

enum {
	/* A wrapper may next be called by way of others, from deeper than it has been. */
	WRAPPER_SLACK = 1536,
	SIZE_AFTER_MISS = 8 << 10,
	SIZE_MOST = 32 << 10,
};

static void site_learn(struct site *site, struct allocation_site_reach reach)
{
	uint64_t size = reach.size + (reach.is_wrapped ? WRAPPER_SLACK : 0);

	if (reach.is_short)
		size = MAX(2 * size, SIZE_AFTER_MISS);
	site->stack_size = MAX(site->stack_size, MIN(roundup(size, sizeof(uint64_t)), SIZE_MOST));
}

void allocation_site_find(struct task *task, struct unwind_start start, struct buf *answer)
{
	struct space *space = task_space(task);

	if (!space->allocation_sites)
		space->allocation_sites = unwinder_new_for_allocation_sites();

	struct allocation_site_reach reach =
		unwinder_find_allocation_site(space->allocation_sites, &start, answer);
	struct site *site =
		code_of(task) && !start.after_syscall ? site_find(code_of(task), start.ip) : NULL;

	if (site)
		site_learn(site, reach);
}

bool allocation_site_tell(struct task *task, struct buf *answer)
{
	if (!tracer.options->allocation_sites)
		return false;
	allocation_site_find(task, attributes_unwind_start(task), answer);
	return true;
}
