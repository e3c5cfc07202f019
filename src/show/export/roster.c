#include "show/export/roster.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/alloc.h"

static struct member *member_of(struct roster *roster, const struct event *event)
{
	struct member *member = map_get(&roster->members, event->tid);

	if (member)
		return member;
	member = xcalloc(1, sizeof *member);
	member->pid = event->pid;
	member->tid = event->tid;
	map_put(&roster->members, event->tid, member);
	return member;
}

static bool name_update(char name[static THREAD_NAME_SIZE], const char *latest)
{
	if (!latest || strcmp(name, latest) == 0)
		return false;
	memcpy(name, latest, THREAD_NAME_SIZE);
	return true;
}

static bool member_rename(struct member *member, const struct context *context)
{
	bool is_renamed = name_update(member->name, context_thread_name(context, member->tid));

	return name_update(member->process_name, context_thread_name(context, member->pid)) ||
	       is_renamed;
}

static void member_supersede(struct roster *roster, const struct event *event)
{
	struct member *heir = map_remove(&roster->members, event->former_tid);

	if (!heir)
		return;
	free(map_remove(&roster->members, event->tid));
	heir->tid = event->tid;
	map_put(&roster->members, event->tid, heir);
}

struct member *roster_take(struct roster *roster, const struct event *event)
{
	if (event->type == EVENT_END) {
		MAP_FOR_EACH (entry, &roster->members)
			free(entry->value);
		map_free(&roster->members);
	}
	if (event->type == EVENT_START || event->type == EVENT_END) {
		roster->outsider = (struct member){ 0 };
		return &roster->outsider;
	}
	if (event->type == EVENT_SUPERSEDED)
		member_supersede(roster, event);

	struct member *member = member_of(roster, event);

	member->is_renamed = member_rename(member, roster->context);
	if (event->type == EVENT_ENTER || event->type == EVENT_RESUME)
		member->innermost = event->call;
	else if (event->type == EVENT_EXIT || event->type == EVENT_SUSPEND)
		member->innermost = event->call->parent;
	if (event->type != EVENT_EXITED && event->type != EVENT_DETACH)
		return member;
	roster->outsider = *member;
	free(map_remove(&roster->members, event->tid));
	return &roster->outsider;
}
