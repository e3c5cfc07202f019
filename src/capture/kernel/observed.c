#include "capture/kernel/observed.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/keeper/stream.h"
#include "capture/live/reader.h"
#include "capture/ptrace/status.h"
#include "capture/ptrace/tracer.h"
#include "core/base/alloc.h"

/* An answer to ATTRIBUTE_PID. It was read after `horizon_ns`, so it is new enough for all up to
 * then. */
struct name {
	uint64_t horizon_ns;
	int error;
	size_t size;
	uint8_t bytes[sizeof(int32_t) + 64];
};

struct observed {
	struct task task;
	struct process process;
	struct space space;
	struct map names; /* By the id that its records mention, or 0 for its own. */
};

static struct map observed_all;

/* To read /proc for each record takes longer than the kernel needs to make the next. */
static const struct name *name_of(struct observed *observed, uint64_t id)
{
	struct name *name = map_get(&observed->names, id);

	if (name && name->horizon_ns == tracer.horizon_ns)
		return name;
	if (!name) {
		name = xmalloc(sizeof *name);
		map_put(&observed->names, id, name);
	}
	name->horizon_ns = tracer.horizon_ns;
	name->size = live_reader_ask(&observed->task.thread.live_reader, ATTRIBUTE_PID, id,
				     name->bytes, sizeof name->bytes, &name->error);
	return name;
}

/* Only its names are looked up: its memory and registers are not ours to read. */
static size_t observed_ask(struct live_reader *self, enum attribute attribute, uint64_t key,
			   uint8_t *into, size_t size, int *error)
{
	if (attribute == ATTRIBUTE_PID) {
		const struct name *name =
			name_of(CONTAINER_OF(self, struct observed, task.thread.live_reader), key);

		*error = name->size > size ? E2BIG : name->error;
		if (*error)
			return 0;
		memcpy(into, name->bytes, name->size);
		return name->size;
	}
	if (attribute == ATTRIBUTE_COMMAND)
		return live_reader_ask(self, attribute, key, into, size, error);
	*error = ESRCH;
	return 0;
}

struct task *observed_find(pid_t tid)
{
	return map_get(&observed_all, tid);
}

struct task *observed_meet(pid_t tid)
{
	static pid_t tracer_pid;
	struct task *known = observed_find(tid);
	struct status status;

	if (!tracer_pid)
		tracer_pid = getpid();
	if (known || tid == tracer_pid || tid < 0)
		return known;

	struct observed *observed = xmalloc(sizeof *observed);

	*observed = (struct observed){
		.task = { .tid = tid,
			  .process = &observed->process,
			  .is_observed = true,
			  .thread.live_reader.ask = observed_ask },
		.process = { .pid = status_read(&status, tid) ? (pid_t)status.pid : tid,
			     .space = &observed->space },
		.space.memory_fd = -1,
	};
	map_put(&observed_all, tid, observed);
	stream_show(&observed->task, (struct event){ .attach.cause = ATTACH_OBSERVED });
	return &observed->task;
}

void observed_dismiss(pid_t tid)
{
	struct task *task = observed_find(tid);

	if (!task)
		return;
	stream_hide(task, (struct event){ .type = EVENT_DETACH });

	struct observed *observed = map_remove(&observed_all, tid);

	MAP_FOR_EACH (entry, &observed->names)
		free(entry->value);
	map_free(&observed->names);
	free(observed);
}

void observed_all_dismiss(void)
{
	stream_catch_up(UINT64_MAX);

	void **all = map_values(&observed_all);

	for (void **task = all; *task; task++)
		observed_dismiss(((struct task *)*task)->tid);
	free(all);
}
