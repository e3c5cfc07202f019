#include "capture/kernel/tracepoint.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "capture/kernel/format.h"
#include "capture/kernel/merge.h"
#include "capture/kernel/mount.h"
#include "capture/kernel/point.h"
#include "capture/kernel/stops.h"
#include "core/base/diag.h"
#include "core/base/text.h"

enum { COPY_DELAY_MAX_NS = 1500 };

struct tracepoint {
	struct point point;
	struct event_format *format;
	struct stop_signs signs;
	size_t subject_offset; /* Of the thread that it tells of, if it is sent there too; or 0. */
	struct {
		pid_t tid, subject;
		uint64_t time_ns;
	} last;
};

/*
 * A wakeup goes to the counters of the waker and then to those of the woken thread, and both copies
 * have the waker's id. The second is shown in the woken thread.
 */
static pid_t owner_of(struct tracepoint *tracepoint, const struct perf_sample *sample)
{
	const struct task *waker = task_find(sample->tid);
	pid_t subject;

	if (!tracepoint->subject_offset)
		return sample->tid;
	memcpy(&subject, sample->raw + tracepoint->subject_offset, sizeof subject);

	bool is_copy = tracepoint->last.tid == sample->tid && tracepoint->last.subject == subject &&
		       sample->time_ns - tracepoint->last.time_ns < COPY_DELAY_MAX_NS;

	tracepoint->last.tid = sample->tid;
	tracepoint->last.subject = is_copy ? 0 : subject;
	tracepoint->last.time_ns = sample->time_ns;
	return (is_copy || !waker || !waker->thread.is_shown) && task_find(subject) ? subject
										    : sample->tid;
}

static void take(struct perf_counter *counter, const struct perf_sample *sample)
{
	struct tracepoint *tracepoint = (struct tracepoint *)counter;

	if (stops_caused(&tracepoint->signs, sample))
		return;

	struct thread *thread = merge_thread_at(owner_of(tracepoint, sample), sample->time_ns);
	struct call *call = thread ? point_call(&tracepoint->point, sample) : NULL;

	if (!call)
		return;
	format_add_record(tracepoint->format, &call->captured, sample->raw, sample->raw_size);
	point_pass(thread, call, sample->time_ns);
}

/* A tracepoint takes long to close, so the privilege is tried on a counter of another kind. */
static void privilege_check(const char *name)
{
	int error = perf_check(&(struct perf_counter){
		.attr = { .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY } });

	if (error)
		diag_fail("can't trace %s: perf_event_open: %s; %s", name, strerror(error),
			  perf_remedy(error));
}

void tracepoint_add(const char *group, const char *name, const char *shown)
{
	struct event_format *format = format_read(group, name);

	if (!format)
		diag_fail("can't read the format of %s: %s; leave that event out", shown,
			  strerror(errno));
	privilege_check(shown);

	struct tracepoint *tracepoint = xcalloc(1, sizeof *tracepoint);

	tracepoint->format = format;
	tracepoint->signs = stops_signs_of(format, name);
	if (starts_with(name, "sched_wak") || starts_with(name, "sched_stat_"))
		tracepoint->subject_offset = format_offset(format, "pid", sizeof(pid_t));
	tracepoint->point.counter = (struct perf_counter){
		.attr = { .type = PERF_TYPE_TRACEPOINT,
			  .config = format_id(format),
			  .sample_type = PERF_SAMPLE_RAW },
		.take = take,
	};
	point_add(&tracepoint->point, shown, format_description(format));
	stops_watch();
}

typedef void visitor(const char *group, const char *name, const char *shown, void *context);

static size_t visit_selected(struct nameset *set, visitor *visit, void *context)
{
	char *path = xasprintf("%s/available_events", mount_tracefs_for("-e event")), line[256];
	FILE *file = fopen(path, "re");
	size_t count = 0;

	if (!file)
		diag_fail("can't read tracefs's list of events: %s; %s", strerror(errno),
			  errno == ENOENT ? "use a kernel with CONFIG_EVENT_TRACING"
					  : mount_remedy());
	while (fgets(line, sizeof line, file)) {
		const char *colon = strchr(line, ':');

		line[strcspn(line, "\n")] = '\0';
		if (!colon || !nameset_match(set, &(struct candidate){ line, colon + 1, "", true }))
			continue;

		char *group = xstrndup(line, colon - line);

		visit(group, colon + 1, line, context);
		free(group);
		count++;
	}
	fclose(file);
	free(path);
	return count;
}

static void add_selected(const char *group, const char *name, const char *shown, void *context)
{
	(void)context;
	tracepoint_add(group, name, shown);
}

size_t tracepoints_select(struct nameset *set)
{
	return visit_selected(set, add_selected, NULL);
}

struct listing {
	kernel_lister *add;
	void *context;
};

static void list_selected(const char *group, const char *name, const char *shown, void *context)
{
	const struct listing *listing = context;
	const struct event_format *format = format_read(group, name);
	struct buf fields = { 0 };

	if (format)
		format_list_fields(format, &fields);
	listing->add(listing->context, shown, buf_string(&fields));
	buf_free(&fields);
}

void tracepoints_list(struct nameset *set, kernel_lister *add, void *context)
{
	visit_selected(set, list_selected, &(struct listing){ add, context });
}
