/* The words are strace's, since scripts wait for them. */
#include "show/format/notices.h"

#include "core/base/alloc.h"
#include "core/base/diag.h"
#include "core/base/map.h"

static bool is_launch_announced;

static void attach_announce(const struct event *event)
{
	bool seized = event->attach.cause == ATTACH_SEIZED;

	if (seized && event->attach.threads > 1)
		diag_warn("Process %d attached with %u threads", event->tid, event->attach.threads);
	else if (event->attach.cause == ATTACH_BORN || (seized && event->attach.threads) ||
		 (event->attach.cause == ATTACH_LAUNCHED && is_launch_announced))
		diag_warn("Process %d attached", event->tid);
}

static void notices_take(struct consumer *self, const struct event *event)
{
	static struct map observed;

	if (event->type == EVENT_ATTACH && event->attach.cause == ATTACH_OBSERVED)
		map_put(&observed, event->tid, self);
	else if (event->type == EVENT_ATTACH)
		attach_announce(event);
	else if (event->type == EVENT_DETACH && !map_remove(&observed, event->tid))
		diag_warn("Process %d detached", event->tid);
}

struct consumer *notices_new(bool announces_launch)
{
	is_launch_announced = announces_launch;
	return xmemdup(&(struct consumer){ .take = notices_take }, sizeof(struct consumer));
}
