/* Owns the observed threads, and remembers the names that were looked up for them. */
#include "capture/kernel/observed.h"

#include <stdlib.h>
#include <unistd.h>

#include "capture/live/reader.h"
#include "capture/ptrace/status.h"
#include "core/base/alloc.h"
#include "core/base/map.h"
#include "core/stream/stream.h"

/* An answer to ATTRIBUTE_PID, read after `horizon_ns`. It serves all records up to then. */
struct name {
	uint64_t horizon_ns;
	int error;
	struct buf answer;
};

struct observed {
	struct thread thread;
	struct map names; /* By the id that its records mention, or 0 for its own. */
};

static struct map observed_by_tid;

/* To read /proc for each record takes longer than the kernel needs to make the next. */
static const struct name *name_of(struct observed *observed, uint64_t id)
{
	struct name *name = map_get(&observed->names, id);

	if (name && name->horizon_ns == stream_horizon_ns())
		return name;
	if (!name) {
		name = xcalloc(1, sizeof *name);
		map_put(&observed->names, id, name);
	}
	name->horizon_ns = stream_horizon_ns();
	name->answer.size = 0;
	name->error = live_tell_untraced(observed->thread.tid, ATTRIBUTE_PID, id, 0, &name->answer);
	return name;
}

static size_t observed_ask(struct live_reader *self, enum attribute attribute, uint64_t key,
			   uint8_t *into, size_t size, int *error)
{
	static struct buf answer;
	struct observed *observed = CONTAINER_OF(self, struct observed, thread.live_reader);

	if (attribute == ATTRIBUTE_PID) {
		const struct name *name = name_of(observed, key);

		*error = name->error;
		return *error ? 0 : live_reader_reply(&name->answer, into, size, error);
	}
	answer.size = 0;
	*error = live_tell_untraced(observed->thread.tid, attribute, key, size, &answer);
	return *error ? 0 : live_reader_reply(&answer, into, size, error);
}

struct thread *observed_find(pid_t tid)
{
	return map_get(&observed_by_tid, tid);
}

struct thread *observed_meet(pid_t tid)
{
	static pid_t keeper_pid;
	struct thread *known = observed_find(tid);
	struct status status;

	if (!keeper_pid)
		keeper_pid = getpid();
	if (known || tid == keeper_pid || tid < 0)
		return known;

	struct observed *observed = xmalloc(sizeof *observed);

	*observed = (struct observed){
		.thread.pid = status_read(&status, tid) ? (pid_t)status.pid : tid,
		.thread.tid = tid,
		.thread.abi = ABI_NATIVE,
		.thread.is_observed = true,
		.thread.live_reader.ask = observed_ask,
	};
	map_put(&observed_by_tid, tid, observed);
	stream_show(&observed->thread, (struct event){ .attach.cause = ATTACH_OBSERVED });
	return &observed->thread;
}

void observed_dismiss(pid_t tid)
{
	struct thread *thread = observed_find(tid);

	if (!thread)
		return;
	stream_hide(thread, (struct event){ .type = EVENT_DETACH });

	struct observed *observed = map_remove(&observed_by_tid, tid);

	MAP_FOR_EACH (entry, &observed->names) {
		buf_free(&((struct name *)entry->value)->answer);
		free(entry->value);
	}
	map_free(&observed->names);
	free(observed);
}

void observed_dismiss_all(void)
{
	stream_catch_up(UINT64_MAX);

	void **all = map_values(&observed_by_tid);

	for (void **thread = all; *thread; thread++)
		observed_dismiss(((struct thread *)*thread)->tid);
	free(all);
}
